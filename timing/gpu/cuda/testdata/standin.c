// A stand-in for NVIDIA's driver library, with one device that runs one queue.
// It is stricter than the driver: every event call needs the event's context to
// be current, so that a goroutine that changes threads is caught.
//
// Handles 0x100 and 0x200 are contexts; handle 0x101 is a stream of the first.

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum {
	SUCCESS = 0,
	INVALID_VALUE = 1,
	NO_DEVICE = 100,
	INVALID_CONTEXT = 201,
	INVALID_HANDLE = 400,
	NOT_READY = 600,
	ILLEGAL_ADDRESS = 700,
	CAPTURE_UNSUPPORTED = 900,
	CAPTURE_IMPLICIT = 906,
};
enum { CONTEXT = 0x100, OTHER_CONTEXT = 0x200, STREAM = 0x101, MODE_RELAXED = 2, MAX_PUSHED = 8 };

typedef struct {
	uintptr_t context;
	int64_t at; // 0 until recorded
} Event;

static _Thread_local uintptr_t contexts[MAX_PUSHED + 1];
static _Thread_local int pushed, capture_mode;

static _Atomic int64_t busy_until, skipped;
static _Atomic int failure, capturing, spoiled, live_events;

static int64_t now(void) {
	struct timespec ts;
	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000LL + ts.tv_nsec + skipped;
}

static int64_t queue_end(void) {
	int64_t t = now();
	return busy_until > t ? busy_until : t;
}

// What the tests control and observe.
int standin_work(int64_t ns) { busy_until = queue_end() + ns; return SUCCESS; }
int standin_skip(int64_t ns) { skipped += ns; return SUCCESS; }
int standin_fail(int result) { failure = result; return SUCCESS; }
int standin_capture(int on) { capturing = on; return SUCCESS; }
int standin_spoiled(void) { return spoiled; }
int standin_live_events(void) { return live_events; }
int standin_thread_state(void) { return pushed * 10 + capture_mode; }

int cuInit(unsigned flags) { return flags ? INVALID_VALUE : failure; }

int cuGetErrorName(int result, const char **name) {
	switch (result) {
	case NO_DEVICE: *name = "CUDA_ERROR_NO_DEVICE"; return SUCCESS;
	case INVALID_CONTEXT: *name = "CUDA_ERROR_INVALID_CONTEXT"; return SUCCESS;
	case INVALID_HANDLE: *name = "CUDA_ERROR_INVALID_HANDLE"; return SUCCESS;
	case ILLEGAL_ADDRESS: *name = "CUDA_ERROR_ILLEGAL_ADDRESS"; return SUCCESS;
	}
	*name = NULL;
	return INVALID_VALUE;
}

int cuCtxGetCurrent(uintptr_t *context) { *context = contexts[pushed]; return SUCCESS; }

int cuCtxPushCurrent_v2(uintptr_t context) {
	if ((context != CONTEXT && context != OTHER_CONTEXT) || pushed == MAX_PUSHED) return INVALID_CONTEXT;
	contexts[++pushed] = context;
	return SUCCESS;
}

int cuCtxPopCurrent_v2(uintptr_t *context) {
	if (pushed == 0) return INVALID_CONTEXT;
	*context = contexts[pushed--];
	return SUCCESS;
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
	int old = capture_mode;
	capture_mode = *mode;
	*mode = old;
	return SUCCESS;
}

int cuStreamIsCapturing(uintptr_t stream, int *status) {
	if (stream == 0 && capturing) return CAPTURE_IMPLICIT;
	*status = capturing;
	return stream == 0 || stream == STREAM ? SUCCESS : INVALID_HANDLE;
}

int cuEventCreate(Event **event, unsigned flags) {
	if (pushed == 0) return INVALID_CONTEXT;
	if (flags) return INVALID_VALUE;
	*event = calloc(1, sizeof(Event));
	(*event)->context = contexts[pushed];
	live_events++;
	return SUCCESS;
}

static int usable(Event *event) { return event->context == contexts[pushed] ? failure : INVALID_CONTEXT; }

int cuEventRecord(Event *event, uintptr_t stream) {
	if (stream == STREAM && event->context != CONTEXT) return INVALID_HANDLE;
	spoiled |= capturing;
	event->at = queue_end();
	return usable(event);
}

int cuEventQuery(Event *event) {
	if (capturing && capture_mode != MODE_RELAXED) {
		spoiled = 1;
		return CAPTURE_UNSUPPORTED;
	}
	if (usable(event) != SUCCESS) return usable(event);
	return event->at <= now() ? SUCCESS : NOT_READY;
}

int cuEventElapsedTime(float *ms, Event *from, Event *to) {
	if (from->at == 0 || to->at == 0) return INVALID_HANDLE;
	if (from->at > now() || to->at > now()) return NOT_READY;
	*ms = (float)((double)(to->at - from->at) / 1e6);
	return usable(to);
}

#ifndef OLD_DRIVER
int cuEventDestroy_v2(Event *event) {
	free(event);
	live_events--;
	return SUCCESS;
}
#endif

// The rest is what the test for a real GPU calls, so that it can be tried here.
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return SUCCESS; }
int cuDevicePrimaryCtxRetain(uintptr_t *context, int device) { *context = CONTEXT; return device; }
int cuDevicePrimaryCtxRelease(int device) { return device; }
int cuStreamCreate(uintptr_t *stream, unsigned flags) { (void)flags; *stream = STREAM; return SUCCESS; }
int cuStreamDestroy_v2(uintptr_t stream) { return stream == STREAM ? SUCCESS : INVALID_HANDLE; }
int cuMemAlloc_v2(uint64_t *memory, size_t size) { *memory = size; return SUCCESS; }
int cuMemFree_v2(uint64_t memory) { return memory ? SUCCESS : INVALID_VALUE; }

int cuMemsetD8Async(uint64_t memory, unsigned char value, size_t size, uintptr_t stream) {
	(void)memory, (void)value, (void)stream;
	return standin_work(size / 1000); // a terabyte a second
}
