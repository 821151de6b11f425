# A project of its own, built by scripts/fuzz with clang: only the parsers are compiled, and the
# linker drops whatever else their files refer to.
cmake_minimum_required(VERSION 3.25)
project(hotdesk_fuzz VERSION 0 LANGUAGES C)
get_filename_component(root ../.. ABSOLUTE)
include(${root}/cmake/Hotdesk.cmake)

add_compile_options(-O1 -gline-tables-only -ffunction-sections -fdata-sections
                    -Wno-unused-variable # clang 14 does not count a cleanup as a use
                    -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
                    -fsanitize-address-globals-dead-stripping)
add_link_options(-fsanitize=fuzzer,address,undefined LINKER:--gc-sections,-z,start-stop-gc
                 LINKER:--as-needed)
pkg_check_modules(packages REQUIRED IMPORTED_TARGET cjose gio-unix-2.0 jansson libarchive
                  libsodium libxxhash libzstd pixman-1 xkbcommon yaml-0.1)

set(parsers
    api/address.c api/transport/chunked.c api/transport/head.c api/transport/proxy.c
    api/transport/target.c api/transport/upstream_head.c
    common/clock.c common/error.c common/file.c common/id.c common/json.c common/json_shape.c
    common/nearest.c common/task.c common/yaml.c
    desktop/guest/*.c desktop/hardware/hardware.c desktop/host/socket.c desktop/machine/channel.c
    desktop/network/dns.c desktop/network/endpoint.c desktop/network/packet.c
    desktop/network/policy.c desktop/network/rules*.c
    flows/*.c
    guest/windows/buffer.c guest/windows/request.c
    identity/permission.c identity/sigv4.c identity/url_claims.c identity/vault.c
    images/disk_format.c images/iso.c images/partitions.c images/recipe*.c
    input/*.c
    provisioner/lifecycle/cause.c provisioner/lifecycle/phase.c provisioner/store/record*.c
    recording/delta.c recording/part_reader.c router/merge.c service/backup/file.c session/observe.c
    service/jobs/schedule.c service/sign_on/config.c service/sign_on/id_token.c
    snapshots/archive.c snapshots/checksum.c snapshots/state.c
    common/cipher_key.c snapshots/envelope.c snapshots/tar.c snapshots/wire_*.c
    streaming/frame.c streaming/picture.c)
list(TRANSFORM parsers PREPEND ${root}/)
file(GLOB sources CONFIGURE_DEPENDS ${parsers})
add_library(parsers STATIC ${sources} support.c)
target_include_directories(parsers PUBLIC ${root})
target_link_libraries(parsers PUBLIC PkgConfig::packages m)
hotdesk_embed(parsers images DIRECTORY ${root}/images FILES recipes/desktop.yaml)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} parsers)
endforeach()
target_link_options(fuzz_recipe PRIVATE LINKER:--wrap=hd_file_read)
target_sources(fuzz_dbus PRIVATE ${root}/guest/elements/message.c)
