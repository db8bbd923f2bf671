# QEMU loads the model, so it is built without sanitizers, from the product's own encoders.
set(from_product
    base/arena.c base/buffer.c base/error.c base/pages.c base/vec.c
    decoders/insn.c decoders/insn_arm.c decoders/insn_x86.c decoders/insn_x86_common.c
    decoders/insn_x86_encoding.c
    decoders/cs-etm/packet.c decoders/intel-pt/packet.c decoders/sync_search.c
    record/emulate/block.c record/emulate/etm_encoder.c record/emulate/etm_writer.c
    record/emulate/plugin/qemu.c record/emulate/pt_encoder.c)
list(TRANSFORM from_product PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(trace-model MODULE
            coresight.c cpu.c etm.c memory.c plugin.c pt.c tmc.c trbe.c ${from_product})
set_target_properties(trace-model PROPERTIES PREFIX "")
target_link_libraries(trace-model PRIVATE dep::zydis)
