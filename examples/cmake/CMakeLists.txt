cmake_minimum_required(VERSION 3.20)
project(firmware C)

set(MODEL "${CMAKE_CURRENT_SOURCE_DIR}/penguins.json" CACHE FILEPATH "The trained model")
set(BOARD "${CMAKE_CURRENT_SOURCE_DIR}/../cortex-m")
find_program(FUZZC fuzzc REQUIRED)

# fuzzc verifies with this machine's compiler, so a cross compiler in CC is hidden from it.
# The outputs are the build's own, so --force makes a rebuild do what a clean build does.
add_custom_command(
    OUTPUT penguins.c penguins.h
    COMMAND "${CMAKE_COMMAND}" -E env --unset=CC
            "${FUZZC}" compile "${MODEL}" -o penguins.c --integer --force
    DEPENDS "${MODEL}" "${FUZZC}"
    VERBATIM)

add_executable(firmware.elf "${BOARD}/main.c" "${BOARD}/board.c" penguins.c penguins.h)
target_include_directories(firmware.elf PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(firmware.elf PRIVATE -Os -ffreestanding -ffunction-sections -fdata-sections)
target_link_options(firmware.elf PRIVATE -nostdlib -T "${BOARD}/link.ld" -Wl,--gc-sections)
target_link_libraries(firmware.elf PRIVATE gcc)
