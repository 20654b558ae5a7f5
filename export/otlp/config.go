package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"google.golang.org/grpc"
)

const (
	protocolProto = "http/protobuf"
	protocolJSON  = "http/json"
	protocolGRPC  = "grpc"

	envPrefix  = "OTEL_EXPORTER_OTLP_"
	tracesPath = "/v1/traces"
)

// A config holds the settings that cannot be left to OpenTelemetry's clients. They
// read headers and compression by themselves, but fall back on their defaults when
// a setting is wrong, and skip TLS and the timeout for an http.Client of ours.
type config struct {
	protocol string
	url      string
	timeout  time.Duration
}

// env returns a setting for traces, or else for all signals.
func env(name string) string {
	return cmp.Or(strings.TrimSpace(os.Getenv(envPrefix+"TRACES_"+name)), strings.TrimSpace(os.Getenv(envPrefix+name)))
}

func configure(o Options) (*config, error) {
	c := &config{protocol: cmp.Or(o.Protocol, env("PROTOCOL"), protocolProto), timeout: 10 * time.Second}
	if c.protocol != protocolProto && c.protocol != protocolJSON && c.protocol != protocolGRPC {
		return nil, fmt.Errorf("OTLP protocol %q: want %s, %s or %s", c.protocol, protocolProto, protocolJSON, protocolGRPC)
	}
	if value := env("TIMEOUT"); value != "" {
		ms, err := strconv.ParseUint(value, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("%sTIMEOUT is %q: want milliseconds", envPrefix, value)
		}
		c.timeout = cmp.Or(time.Duration(ms)*time.Millisecond, c.timeout) // 0 would wait for ever
	}

	local := "http://localhost:4318"
	if c.protocol == protocolGRPC {
		local = "http://localhost:4317"
	}
	u, err := url.Parse(cmp.Or(o.Endpoint, env("ENDPOINT"), local))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("the OTLP endpoint must be an http or https URL, such as %s", local)
	}
	if u.User != nil {
		return nil, fmt.Errorf("the OTLP endpoint cannot hold a user or password: use %sHEADERS", envPrefix)
	}
	switch {
	case c.protocol == protocolGRPC:
		u.Path = ""
	case o.Endpoint != "" && strings.Trim(u.Path, "/") != "":
	case o.Endpoint == "" && strings.TrimSpace(os.Getenv(envPrefix+"TRACES_ENDPOINT")) != "":
	default:
		u.Path = strings.TrimSuffix(u.Path, "/") + tracesPath
	}
	u.RawQuery, u.Fragment = "", "" // the clients send neither
	c.url = u.String()
	return c, nil
}

// newClient returns a client whose attempts s watches, and what closes its connections.
func (c *config) newClient(s *sender) (otlptrace.Client, func(), error) {
	tlsConfig, err := tlsFromEnv()
	if err != nil {
		return nil, nil, err
	}
	retry := otlptracehttp.RetryConfig{
		Enabled: true, InitialInterval: 100 * time.Millisecond, MaxInterval: 2 * time.Second, MaxElapsedTime: c.timeout,
	}
	if c.protocol == protocolGRPC {
		return otlptracegrpc.NewClient(
			otlptracegrpc.WithEndpointURL(c.url),
			otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retry)),
			otlptracegrpc.WithDialOption(grpc.WithUnaryInterceptor(s.intercept)),
		), func() {}, nil
	}
	encoding := otlptracehttp.EncodingProtobuf
	if c.protocol == protocolJSON {
		encoding = otlptracehttp.EncodingJSON
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true}
	s.transport = transport
	return otlptracehttp.NewClient(
		otlptracehttp.WithEndpointURL(c.url),
		otlptracehttp.WithRetry(retry),
		otlptracehttp.WithEncoding(encoding),
		otlptracehttp.WithHTTPClient(&http.Client{
			Transport: s,
			// Most redirects drop the body, and any would take the headers elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}),
	), transport.CloseIdleConnections, nil
}

func tlsFromEnv() (*tls.Config, error) {
	c := new(tls.Config)
	if name := env("CERTIFICATE"); name != "" {
		pem, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("%sCERTIFICATE: %w", envPrefix, err)
		}
		c.RootCAs = x509.NewCertPool()
		if !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%sCERTIFICATE: %s holds no PEM certificate", envPrefix, name)
		}
	}
	if name := env("CLIENT_CERTIFICATE"); name != "" {
		pair, err := tls.LoadX509KeyPair(name, env("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("%sCLIENT_CERTIFICATE: %w", envPrefix, err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}
