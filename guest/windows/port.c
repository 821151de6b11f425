#include "guest/windows/port.h"

#include "guest/windows/user.h"

#define INPUT_QUEUE_BYTES (1 << 20) /* the line has no flow control */
#define READ_BYTES 16384
#define GATHER_MS 10
#define STACK_BYTES (512 << 10)
#define MAX_WAITING 1024

struct HdPort {
    HANDLE input, output;
    bool is_serial;
    const HdOperationRow *operations;
    SRWLOCK writing;
    LONG waiting;
};

typedef struct {
    HdPort *port;
    HdRequest *request;
    const HdOperationRow *row;
} Call;

bool hd_thread_start(LPTHREAD_START_ROUTINE function, void *data) {
    HANDLE thread =
        CreateThread(NULL, STACK_BYTES, function, data, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread && CloseHandle(thread);
}

/* The host knows us by the two stop bits, which nothing else uses, and by DTR. */
static HANDLE open_serial(const wchar_t *name) {
    HANDLE line = CreateFileW(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                              FILE_FLAG_OVERLAPPED, NULL);
    DCB settings = {sizeof settings,
                    CBR_115200,
                    .fBinary = TRUE,
                    .fDtrControl = DTR_CONTROL_ENABLE,
                    .fRtsControl = RTS_CONTROL_ENABLE,
                    .ByteSize = 8,
                    .StopBits = TWOSTOPBITS,
                    .XonChar = 17,
                    .XoffChar = 19};
    if (line == INVALID_HANDLE_VALUE) {
        return NULL;
    }
    if (!SetupComm(line, INPUT_QUEUE_BYTES, READ_BYTES) || !SetCommState(line, &settings) ||
        !SetCommTimeouts(line, &(COMMTIMEOUTS){0})) {
        CloseHandle(line);
        return NULL;
    }
    return line;
}

HdPort *hd_port_open(const wchar_t *name, const HdOperationRow *operations) {
    HANDLE input = name ? open_serial(name) : GetStdHandle(STD_INPUT_HANDLE);
    if (!input) {
        return NULL;
    }
    HdPort *port = hd_allocate(sizeof *port);
    *port = (HdPort){input, name ? input : GetStdHandle(STD_OUTPUT_HANDLE), !!name, operations};
    return port;
}

void hd_port_close(HdPort *port) {
    FlushFileBuffers(port->output);
    CloseHandle(port->output);
    free(port);
}

/* A serial port's handle is overlapped, or a waiting read would hold up every write. Gives the
 * count, which is 0 after a failure. */
static DWORD transfer(const HdPort *port, bool writes, char *bytes, DWORD size) {
    OVERLAPPED progress = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    OVERLAPPED *used = port->is_serial ? &progress : NULL;
    HANDLE file = writes ? port->output : port->input;
    DWORD count = 0;
    BOOL done = writes ? WriteFile(file, bytes, size, &count, used)
                       : ReadFile(file, bytes, size, &count, used);
    if (!done && GetLastError() == ERROR_IO_PENDING) {
        done = GetOverlappedResult(file, &progress, &count, TRUE);
    }
    CloseHandle(progress.hEvent);
    return done ? count : 0;
}

static void send_text(HdPort *port, const HdBuffer *text) {
    AcquireSRWLockExclusive(&port->writing);
    for (size_t sent = 0, count = 1; sent < text->size && count > 0; sent += count) {
        count = transfer(port, true, text->data + sent, text->size - sent);
    }
    ReleaseSRWLockExclusive(&port->writing);
}

/* The newline ends a line that an earlier process left unfinished. */
void hd_port_announce(HdPort *port, const char *name) {
    hd_autoclear HdBuffer text = {0};
    hd_buffer_print(&text, "\n{\"event\":\"%s\"}\n", name);
    send_text(port, &text);
}

/* Takes the request and the reply. */
static void send_reply(HdPort *port, HdRequest *request, HdReply *reply) {
    if (reply->fields.size >= HD_MAX_LINE_BYTES) {
        hd_fail(reply, NULL, "the reply is longer than the limit of %d bytes", HD_MAX_LINE_BYTES);
    }
    hd_put_integer(&reply->fields, "id", request->id);
    if (reply->payload.data) {
        hd_put_integer(&reply->fields, "bytes", reply->payload.size);
    }
    hd_autoclear HdBuffer text = {0};
    hd_buffer_add(&text, "{", 1);
    hd_buffer_add(&text, reply->fields.data, reply->fields.size);
    hd_buffer_add(&text, "}\n", 2);
    hd_buffer_add(&text, reply->payload.data, reply->payload.size);
    hd_buffer_add(&text, "\n", reply->payload.size > 0);
    send_text(port, &text);
    hd_buffer_clear(&reply->fields);
    hd_buffer_clear(&reply->payload);
    hd_reader_free_request(request);
}

static void perform(Call call) {
    HdReply reply = {0};
    if (call.row->traits & HD_AS_USER) {
        hd_user_perform(call.row->run, call.request, &reply);
    } else {
        call.row->run(call.request, &reply);
    }
    send_reply(call.port, call.request, &reply);
}

static DWORD WINAPI perform_apart(void *data) {
    hd_autofree Call *call = data;
    perform(*call);
    InterlockedDecrement(&call->port->waiting);
    return 0;
}

static bool start_apart(Call call) {
    Call *copy = memcpy(hd_allocate(sizeof call), &call, sizeof call);
    if (InterlockedIncrement(&call.port->waiting) <= MAX_WAITING &&
        hd_thread_start(perform_apart, copy)) {
        return true;
    }
    InterlockedDecrement(&call.port->waiting);
    free(copy);
    return false;
}

static void answer(HdPort *port, HdRequest *request) {
    const char *name = hd_field_string(request, "op");
    const HdOperationRow *row = port->operations;
    while (row->name && !(name && strcmp(name, row->name) == 0)) {
        row++;
    }
    HdReply refusal = {0};
    if (!row->name) {
        hd_fail(&refusal, NULL, "unknown op \"%.64s\"", name ? name : "");
        send_reply(port, request, &refusal);
    } else if (!(row->traits & HD_WAITS_APART)) {
        perform((Call){port, request, row});
    } else if (!start_apart((Call){port, request, row})) {
        hd_fail(&refusal, "conflict", "too many requests are waiting already");
        send_reply(port, request, &refusal);
    }
}

/* A serial port's read waits for all that it asks for. A payload trickles in a few bytes at a time,
 * and to wake for each would be most of the work. */
static DWORD readable_bytes(const HdPort *port, const HdReader *reader) {
    COMSTAT status = {.cbInQue = READ_BYTES};
    if (port->is_serial && reader->incomplete) {
        Sleep(GATHER_MS);
    }
    if (port->is_serial) {
        ClearCommError(port->input, &(DWORD){0}, &status);
    }
    return status.cbInQue == 0 ? 1 : HD_MIN(status.cbInQue, READ_BYTES);
}

void hd_port_serve(HdPort *port) {
    HdReader reader = {0};
    char bytes[READ_BYTES];
    for (size_t count; (count = transfer(port, false, bytes, readable_bytes(port, &reader))) > 0;) {
        const char *rest = bytes;
        for (HdRequest *request; (request = hd_reader_take(&reader, &rest, &count));) {
            answer(port, request);
        }
    }
}
