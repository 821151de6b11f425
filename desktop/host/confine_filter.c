/* A seccomp filter against what QEMU's own allows: the ways to other processes of the same user,
 * to sockets, and to the attributes of a file that was passed for reading. libseccomp allocates, so
 * it compiles the filter before the fork, and the child fills in its own process id. */
#include "desktop/host/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REFUSAL SCMP_ACT_ERRNO(EPERM)
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    OWN_PID = 0x7e57ab1e, /* a placeholder, which no other constant of the filter equals */
    /* The kernel may be newer than its headers. */
    CALL_FCHMODAT2 = 452,
    CALL_SETXATTRAT = 463,
    CALL_REMOVEXATTRAT = 466,
    CALL_FILE_SETATTR = 469,
};

// clang-format off
static const int refused_calls[] = {
    /* other processes */
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_process_madvise, SYS_kcmp,
    SYS_pidfd_open, SYS_pidfd_getfd, SYS_pidfd_send_signal, SYS_tkill, SYS_perf_event_open,
    SYS_setns, SYS_unshare,
    /* what a user's processes share */
    SYS_add_key, SYS_request_key, SYS_keyctl, SYS_mq_open, SYS_mq_unlink, SYS_shmget, SYS_shmat,
    SYS_shmctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_semget, SYS_semop,
    SYS_semtimedop, SYS_semctl,
    /* a file's attributes */
    SYS_chmod, SYS_fchmod, SYS_fchmodat, CALL_FCHMODAT2, SYS_chown, SYS_fchown, SYS_lchown,
    SYS_fchownat, SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, CALL_SETXATTRAT, SYS_removexattr,
    SYS_lremovexattr, SYS_fremovexattr, CALL_REMOVEXATTRAT, CALL_FILE_SETATTR, SYS_utime,
    SYS_utimes, SYS_futimesat, SYS_utimensat, SYS_truncate,
    /* sockets; a ring could open one without a system call */
    SYS_socket, SYS_connect, SYS_io_uring_setup,
};
// clang-format on

/* The kernel ignores the upper half of an int, so the filter must too. */
#define SECOND_INT_IS(value)                                                                       \
    { 1, SCMP_CMP_MASKED_EQ, UINT32_MAX, value }

static const struct {
    int call;
    struct scmp_arg_cmp when;
} refused_uses[] = {
    {SYS_kill, {0, SCMP_CMP_NE, OWN_PID}},
    {SYS_tgkill, {0, SCMP_CMP_NE, OWN_PID}},
    {SYS_rt_sigqueueinfo, {0, SCMP_CMP_NE, OWN_PID}},
    {SYS_rt_tgsigqueueinfo, {0, SCMP_CMP_NE, OWN_PID}},
    {SYS_prlimit64, {0, SCMP_CMP_NE, 0}}, /* libc gives 0 for the process itself */
    /* QEMU reaches a TPM through a pair of local streams. Datagrams could go to any address. */
    {SYS_socketpair, {0, SCMP_CMP_NE, AF_UNIX}},
    {SYS_socketpair, {1, SCMP_CMP_MASKED_EQ, SOCK_DGRAM, SOCK_DGRAM}}, /* SOCK_RAW has this bit */
    {SYS_socketpair, {1, SCMP_CMP_MASKED_EQ, SOCK_RDM, SOCK_RDM}},     /* SOCK_SEQPACKET has this */
    /* A descriptor's owner gets its signals. */
    {SYS_fcntl, SECOND_INT_IS(F_SETOWN)},
    {SYS_fcntl, SECOND_INT_IS(F_SETOWN_EX)},
    {SYS_ioctl, SECOND_INT_IS(FIOSETOWN)},
    {SYS_ioctl, SECOND_INT_IS(SIOCSPGRP)},
};

static bool add_rules(scmp_filter_ctx filter) {
    /* The same calls have other numbers for 32-bit programs. */
    bool ok = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, REFUSAL) == 0;
    for (size_t i = 0; ok && i < COUNT(refused_calls); i++) {
        ok = seccomp_rule_add(filter, REFUSAL, refused_calls[i], 0) == 0;
    }
    for (size_t i = 0; ok && i < COUNT(refused_uses); i++) {
        ok = seccomp_rule_add(filter, REFUSAL, refused_uses[i].call, 1, refused_uses[i].when) == 0;
    }
    return ok;
}

void hd_confine_compile_filter(HdConfineFilter *compiled) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int fd = memfd_create("filter", MFD_CLOEXEC);
    ssize_t size = filter && fd >= 0 && add_rules(filter) && seccomp_export_bpf(filter, fd) == 0
                       ? pread(fd, compiled->steps, sizeof compiled->steps, 0)
                       : -1;
    bool is_whole = size > 0 && (size_t)size < sizeof compiled->steps;
    compiled->count = is_whole ? (size_t)size / sizeof *compiled->steps : 0;
    seccomp_release(filter);
    if (fd >= 0) {
        close(fd);
    }
}

bool hd_confine_filter(const HdConfinePlan *plan) {
    HdConfineFilter own = plan->filter;
    for (size_t i = 0; i < own.count; i++) {
        if (own.steps[i].k == OWN_PID) {
            own.steps[i].k = (uint32_t)getpid();
        }
    }
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){own.count, own.steps}, 0,
                 0) == 0;
}
