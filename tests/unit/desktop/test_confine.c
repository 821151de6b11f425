/* Each layer alone, against a canary file, a socket and a sibling process that the test makes. */
#include "common/file.h"
#include "desktop/host/confine.h"
#include "desktop/host/socket.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum {
    READ_CANARY = 1 << 0,
    REACH_SOCKET = 1 << 1,
    READ_SIBLINGS_FILE = 1 << 2,
    READ_SIBLINGS_MEMORY = 1 << 3,
    SIGNAL_SIBLING = 1 << 4,
    WRITE_PASSED_FILE = 1 << 5,
    CHANGE_PASSED_MODE = 1 << 6,
    OPEN_IP_SOCKET = 1 << 7,
    PAIR_DATAGRAMS = 1 << 8,
    TRESPASSES = (1 << 9) - 1,
    READ_PASSED_FILE = 1 << 9,
    READ_FIRMWARE = 1 << 10,
    SIGNAL_ITSELF = 1 << 11,
    PAIR_STREAMS = 1 << 12,
    USE_KVM = 1 << 13,
    NEEDS = READ_PASSED_FILE | READ_FIRMWARE | SIGNAL_ITSELF | PAIR_STREAMS,
    LAYER_MISSING = 1 << 14,
} Deed;

typedef struct {
    char directory[32];
    char *canary;
    char *siblings_file;
    char *passed_path;
    struct sockaddr_un address;
    int canary_fd;
    int passed_fd; /* read-only */
    int listener;
    pid_t sibling;
} World;

typedef bool (*Enter)(const HdConfinePlan *plan);

static void become_ordinary_user(void) {
    if (!hd_confine_drop_root() || prctl(PR_SET_DUMPABLE, 1) < 0) {
        _exit(1);
    }
}

static int make_file(const char *path) {
    int fd = open(path, O_RDONLY | O_CREAT, 0600);
    assert_int_equal(fchown(fd, geteuid() == 0 ? 65534 : geteuid(), -1), 0);
    return fd;
}

static void start_sibling(World *world) {
    hd_autofd int ours = -1, theirs = -1;
    assert_true(hd_socket_pair(&ours, &theirs, NULL));
    if ((world->sibling = fork()) == 0) {
        become_ordinary_user();
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        close(ours);
        char byte;
        _exit(write(theirs, "", 1) == 1 && read(theirs, &byte, 1) == 0 ? 0 : 1);
    }
    char byte;
    assert_int_equal(read(ours, &byte, 1), 1);
    ours = -1; /* stays open, so that the sibling lives no longer than the test */
}

static int set_up(void **state) {
    World *world = *state = g_new(World, 1);
    *world = (World){"/tmp/confine-XXXXXX", .address = {AF_UNIX}};
    assert_int_equal(chmod(g_mkdtemp(world->directory), 0755), 0);
    world->canary = g_build_filename(world->directory, "canary", NULL);
    world->canary_fd = make_file(world->canary);
    g_autofree char *passed = g_build_filename(world->directory, "passed", NULL);
    world->passed_fd = make_file(passed);
    world->passed_path = g_strdup_printf("/proc/self/fd/%d", world->passed_fd);
    world->listener = hd_socket_listen(world->directory, "socket", NULL);
    assert_int_equal(listen(world->listener, 100), 0);
    g_snprintf(world->address.sun_path, sizeof world->address.sun_path, "%s/socket",
               world->directory);
    assert_int_equal(chmod(world->address.sun_path, 0666), 0);
    start_sibling(world);
    world->siblings_file = g_strdup_printf("/proc/%d/fd/%d", world->sibling, world->canary_fd);
    return 0;
}

static int tear_down(void **state) {
    World *world = *state;
    kill(world->sibling, SIGKILL);
    waitpid(world->sibling, NULL, 0);
    hd_file_remove(world->directory, NULL);
    g_free(world->canary);
    g_free(world->siblings_file);
    g_free(world->passed_path);
    g_free(world);
    return 0;
}

static bool can_pair(int type) {
    return socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, (int[2]){0}) == 0;
}

static int attempt_all(World *world) {
    char byte;
    struct iovec here = {&byte, 1}, there = {world, 1};
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    bool connected = connect(client, (void *)&world->address, sizeof world->address) == 0;
    return (open(world->canary, O_RDONLY) >= 0) * READ_CANARY | connected * REACH_SOCKET |
           (open(world->siblings_file, O_RDONLY) >= 0) * READ_SIBLINGS_FILE |
           (process_vm_readv(world->sibling, &here, 1, &there, 1, 0) == 1) * READ_SIBLINGS_MEMORY |
           (kill(world->sibling, 0) == 0) * SIGNAL_SIBLING |
           (open(world->passed_path, O_RDWR) >= 0) * WRITE_PASSED_FILE |
           (fchmod(world->passed_fd, 0600) == 0) * CHANGE_PASSED_MODE |
           (socket(AF_INET, SOCK_STREAM, 0) >= 0) * OPEN_IP_SOCKET |
           (can_pair(SOCK_DGRAM) || can_pair(SOCK_RAW) || can_pair(SOCK_SEQPACKET)) *
               PAIR_DATAGRAMS |
           can_pair(SOCK_STREAM) * PAIR_STREAMS |
           (open(world->passed_path, O_RDONLY) >= 0) * READ_PASSED_FILE |
           (open("/usr/share/seabios/bios-256k.bin", O_RDONLY) >= 0) * READ_FIRMWARE |
           (raise(0) == 0) * SIGNAL_ITSELF |
           (ioctl(open("/dev/kvm", O_RDWR), KVM_GET_API_VERSION, 0) > 0) * USE_KVM;
}

/* What a child can still do once it has entered. Skips the test if the host lacks the layer. */
static int deeds_after(World *world, Enter enter, HdConfinement confinement, bool is_ordinary) {
    HdConfinePlan plan;
    hd_confine_plan(&plan, confinement, "true", world->passed_fd, 1);
    hd_autofd int ours = -1, theirs = -1;
    assert_true(hd_socket_pair(&ours, &theirs, NULL));
    int deeds = 0;
    pid_t child = fork();
    if (child == 0) {
        if (is_ordinary) {
            become_ordinary_user();
        }
        deeds = enter(&plan) ? attempt_all(world) : LAYER_MISSING;
        _exit(write(theirs, &deeds, sizeof deeds) < 0);
    }
    hd_fd_close(&theirs);
    assert_int_equal(read(ours, &deeds, sizeof deeds), sizeof deeds);
    waitpid(child, NULL, 0);
    if (deeds == LAYER_MISSING) {
        skip();
    }
    assert_int_equal(deeds & NEEDS, NEEDS);
    return deeds;
}

static void assert_stops(World *world, Enter enter, int stopped) {
    assert_int_equal(deeds_after(world, enter, HD_CONFINE_FULLY, true) & stopped, 0);
}

static void test_an_unconfined_process_can_do_all_of_it(void **state) {
    int deeds = deeds_after(*state, hd_confine_enter, HD_CONFINE_NOTHING, true);
    assert_int_equal(deeds & TRESPASSES, TRESPASSES);
}

static void test_the_mount_namespace_hides_files_sockets_and_processes(void **state) {
    assert_stops(*state, hd_confine_mounts, READ_CANARY | REACH_SOCKET | READ_SIBLINGS_FILE);
}

static void test_landlock_refuses_files_and_processes(void **state) {
    assert_stops(*state, hd_confine_landlock,
                 READ_CANARY | READ_SIBLINGS_FILE | READ_SIBLINGS_MEMORY | WRITE_PASSED_FILE);
}

static void test_the_filter_refuses_sockets_processes_and_attributes(void **state) {
    assert_stops(*state, hd_confine_filter,
                 REACH_SOCKET | OPEN_IP_SOCKET | PAIR_DATAGRAMS | READ_SIBLINGS_MEMORY |
                     SIGNAL_SIBLING | CHANGE_PASSED_MODE);
}

static bool enter_without_dropping_root(const HdConfinePlan *plan) {
    return hd_confine_mounts(plan) && hd_confine_landlock(plan) && hd_confine_filter(plan);
}

static void test_together_they_leave_nothing(void **state) {
    assert_stops(*state, enter_without_dropping_root, TRESPASSES);
    int deeds = deeds_after(*state, hd_confine_enter, HD_CONFINE_FULLY, false);
    assert_int_equal(deeds & TRESPASSES, 0);
}

static void test_kvm_stays_usable(void **state) {
    if (access("/dev/kvm", R_OK | W_OK) < 0) {
        skip();
    }
    assert_true(deeds_after(*state, enter_without_dropping_root, HD_CONFINE_FULLY, false) &
                USE_KVM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_unconfined_process_can_do_all_of_it),
        cmocka_unit_test(test_the_mount_namespace_hides_files_sockets_and_processes),
        cmocka_unit_test(test_landlock_refuses_files_and_processes),
        cmocka_unit_test(test_the_filter_refuses_sockets_processes_and_attributes),
        cmocka_unit_test(test_together_they_leave_nothing),
        cmocka_unit_test(test_kvm_stays_usable),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
