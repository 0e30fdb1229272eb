#include "itk_snap/upload.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FILES = 256, MEGABYTE = 1000000 };

static ticket *open_ticket(exchange *call) {
    ticket *job = exchange_ticket(call);
    if (job && job->status != TICKET_INIT)
        reply_text(call, MHD_HTTP_CONFLICT,
                   "the ticket has been submitted, and takes no more files");
    return call->reply ? NULL : job;
}

static void refuse_storing(exchange *call) {
    if (errno == EEXIST)
        reply_text(call, MHD_HTTP_CONFLICT, "the ticket has a file of that name");
    else
        reply_text(call, MHD_HTTP_INSUFFICIENT_STORAGE, "the file cannot be stored: %s",
                   strerror(errno));
}

static void create_file(exchange *call, const ticket *job, const char *path) {
    if (job->uploads->len >= MOST_FILES)
        reply_text(call, MHD_HTTP_CONTENT_TOO_LARGE, "a ticket takes at most %d files", MOST_FILES);
    else if ((call->upload.stream = fopen(path, "wbx")))
        call->upload.path = g_strdup(path);
    else
        refuse_storing(call);
}

void upload_append(exchange *call, const char *name, uint64_t offset, const char *data,
                   size_t size) {
    ticket *job = open_ticket(call);
    if (!job)
        return;
    if (!call->upload.path) {
        g_autofree char *path = ticket_upload_path(job, name);
        if (path)
            create_file(call, job, path);
        else
            reply_text(call, MHD_HTTP_BAD_REQUEST,
                       "a file's name may hold only letters, digits, _ . and -");
    }
    const int megabytes = call->server->megabytes_allowed;
    if (offset != (uint64_t)call->upload.bytes)
        reply_text(call, MHD_HTTP_BAD_REQUEST, "send one file in each request");
    if (job->bytes + (int64_t)size > (int64_t)megabytes * MEGABYTE)
        reply_text(call, MHD_HTTP_CONTENT_TOO_LARGE,
                   "a ticket takes at most %d MB; slicefill serve --max-upload allows more",
                   megabytes);
    if (call->reply)
        return;
    job->bytes += (int64_t)size;
    call->upload.bytes += (int64_t)size;
    if (size && fwrite(data, 1, size, call->upload.stream) != size)
        refuse_storing(call);
}

void upload_finish(exchange *call) {
    ticket *job = open_ticket(call);
    if (!job)
        return;
    if (!call->upload.path) {
        reply_text(call, MHD_HTTP_BAD_REQUEST, "the form has no file in its field myfile");
    } else if (fclose(g_steal_pointer(&call->upload.stream))) {
        refuse_storing(call);
    } else {
        g_ptr_array_add(job->uploads, g_steal_pointer(&call->upload.path));
        reply_text(call, MHD_HTTP_OK, "success");
    }
}

void upload_discard(exchange *call) {
    if (!call->upload.path)
        return;
    if (call->upload.stream)
        fclose(g_steal_pointer(&call->upload.stream));
    unlink(call->upload.path);
    g_free(g_steal_pointer(&call->upload.path));
    ticket *job = ticket_find(call->server->tickets, call->ticket_id);
    if (job)
        job->bytes -= call->upload.bytes;
}
