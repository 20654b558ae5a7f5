package otlp

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConfigure(t *testing.T) {
	for _, c := range []struct {
		o           Options
		name, value string
		want        string
	}{
		{want: "http://localhost:4318/v1/traces"},
		{o: Options{Protocol: "grpc"}, want: "http://localhost:4317"},
		{name: "TRACES_PROTOCOL", value: "grpc", want: "http://localhost:4317"},
		{o: Options{Endpoint: "https://c.test/"}, want: "https://c.test/v1/traces"},
		{o: Options{Endpoint: "https://c.test/in"}, name: "TRACES_ENDPOINT", value: "http://x.test", want: "https://c.test/in/v1/traces"},
		{o: Options{Endpoint: "https://c.test/in/v1/traces"}, want: "https://c.test/in/v1/traces"},
		{name: "PROTOCOL", value: "GRPC", want: "http://localhost:4317"},
		{o: Options{Protocol: "HTTP/Json"}, want: "http://localhost:4318/v1/traces"},
		{o: Options{Protocol: "grpc"}, name: "ENDPOINT", value: "c.test:4317", want: "https://c.test:4317"},
		{o: Options{Protocol: "grpc", Endpoint: "[::1]:4317"}, name: "INSECURE", value: "TRUE", want: "http://[::1]:4317"},
		{o: Options{Protocol: "grpc", Endpoint: "dns:///c.test:1"}, name: "TRACES_INSECURE", value: "true", want: "http://c.test:1"},
		{o: Options{Protocol: "grpc", Endpoint: "https://c.test"}, name: "INSECURE", value: "true", want: "https://c.test"},
		{o: Options{Protocol: "grpc", Endpoint: "unix:///run/c.sock"}, want: "unix:///run/c.sock"},
		{name: "ENDPOINT", value: "http://c.test/base/", want: "http://c.test/base/v1/traces"},
		{name: "TRACES_ENDPOINT", value: "http://c.test", want: "http://c.test"},
		{name: "TIMEOUT", value: "0", want: "http://localhost:4318/v1/traces"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Setenv(envPrefix+c.name, c.value)
			got, err := configure(c.o)
			require.NoError(t, err)
			assert.Equal(t, c.want, got.url)
			assert.Equal(t, 10*time.Second, got.timeout)
		})
	}
}

// A wrong setting must never fall back on the default receiver.
func TestWrongSettings(t *testing.T) {
	for _, c := range [][3]string{
		{"ENDPOINT", "c.test:4318", "http or https URL"},
		{"ENDPOINT", "127.0.0.1:4318", "http or https URL"},
		{"ENDPOINT", "https://me:secret@c.test", "use OTEL_EXPORTER_OTLP_HEADERS"},
		{"PROTOCOL", "udp", `protocol "udp"`},
		{"TIMEOUT", "5s", "want milliseconds"},
	} {
		t.Run(c[1], func(t *testing.T) {
			t.Setenv(envPrefix+c[0], c[1])
			_, err := configure(Options{})
			require.ErrorContains(t, err, c[2])
			assert.NotContains(t, err.Error(), "secret")
		})
	}
}
