#include "desktop/network/resolver.h"

#include "common/file.h"
#include "common/task.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/eventfd.h>

typedef struct {
    const char *name;
    int done_fd;
    HdResolved resolved;
} Lookup;

static uint32_t address_in(const struct sockaddr *address) {
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
}

static void *look_up(void *data) {
    Lookup *lookup = data;
    HdResolved *resolved = &lookup->resolved;
    const struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(lookup->name, NULL, &hints, &found);
    if (failure == 0) {
        resolved->status = HD_DNS_OK;
        for (const struct addrinfo *each = found; each && resolved->count < HD_RESOLVED_MAX_COUNT;
             each = each->ai_next) {
            resolved->addresses[resolved->count++] = address_in(each->ai_addr);
        }
        freeaddrinfo(found);
    } else if (failure == EAI_NONAME || failure == EAI_NODATA || failure == EAI_ADDRFAMILY) {
        resolved->status = HD_DNS_NO_SUCH_NAME;
    }
    eventfd_write(lookup->done_fd, 1);
    return NULL;
}

/* On a thread of its own, as a slow name server must not hold up the workers. */
HD_WAITS HdResolved hd_resolve(const char *name) {
    hd_autofd int done = eventfd(0, EFD_CLOEXEC);
    Lookup lookup = {name, done, {HD_DNS_FAILED}};
    GThread *thread = done < 0 ? NULL : g_thread_try_new("resolver", look_up, &lookup, NULL);
    if (thread) {
        hd_task_wait_fd(done, G_IO_IN, HD_NO_DEADLINE);
        g_thread_join(thread);
    }
    return lookup.resolved;
}

typedef struct {
    uint32_t address;
    bool is_host;
} Search;

static void search_interfaces(void *data) {
    Search *search = data;
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0) {
        search->is_host = true;
        return;
    }
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET) {
            /* A loopback interface answers for the whole of its network. */
            uint32_t mask =
                each->ifa_flags & IFF_LOOPBACK ? address_in(each->ifa_netmask) : UINT32_MAX;
            search->is_host |= ((address_in(each->ifa_addr) ^ search->address) & mask) == 0;
        }
    }
    freeifaddrs(interfaces);
}

HD_WAITS bool hd_is_host_address(uint32_t address) {
    Search search = {address};
    hd_task_offload(search_interfaces, &search);
    return search.is_host;
}
