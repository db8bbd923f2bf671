# Guests for qemu-system. Clang compiles for any target, and the AArch64 linker also links Thumb.
find_program(HWT_CLANG NAMES clang clang-19)
find_program(HWT_ARM_LD aarch64-linux-gnu-ld)
if(NOT HWT_CLANG OR NOT HWT_ARM_LD)
  message(STATUS "No clang or aarch64-linux-gnu-ld: the tests of whole machines will skip")
  return()
endif()

# hwt_machine_guest(NAME SCRIPT EMULATION FLAG...) builds NAME.elf from NAME.c and SCRIPT.ld.
function(hwt_machine_guest name script emulation)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.c)
  set(layout ${PROJECT_SOURCE_DIR}/tests/machines/${script}.ld)
  add_custom_command(
    OUTPUT ${name}.elf
    COMMAND ${HWT_CLANG} -O1 -g -Wall -Werror -ffreestanding ${ARGN} -c ${source} -o ${name}.o
    COMMAND ${HWT_ARM_LD} -m ${emulation} -z noexecstack --no-warn-rwx-segments
            -T ${layout} ${name}.o -o ${name}.elf
    DEPENDS ${source} ${layout} ${PROJECT_SOURCE_DIR}/tests/machines/guest.h
    VERBATIM)
  add_custom_target(guest-${name} ALL DEPENDS ${name}.elf)
endfunction()

hwt_machine_guest(firmware firmware armelf --target=thumbv7m-none-eabi)
hwt_machine_guest(armv8m firmware armelf --target=thumbv8.1m.main-none-eabi -mfloat-abi=soft)
hwt_machine_guest(bare bare aarch64elf --target=aarch64-none-elf -mgeneral-regs-only -mstrict-align)
hwt_machine_guest(faults firmware armelf --target=thumbv7m-none-eabi)
