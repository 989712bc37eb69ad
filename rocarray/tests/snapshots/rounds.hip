struct alignas(1) T0 { };
struct Arguments {
    roc::Header header;
    u32* a0;
    u64 a1;
    u64 shared_len;
};
static_assert(sizeof(Arguments) == 48 && ROC_OFFSET(Arguments, a0) == 24 && ROC_OFFSET(Arguments, a1) == 32, "the host packs otherwise");

ROC_KERNEL(4) rounds_kernel(Arguments a) {
    const roc::Header& header = a.header;
    const u32 size0 = 4, local0 = roc::local_id<0>();
    ROC_ASSUME(local0 < size0);
    const u64 id0 = i32(u32(roc::group_id<0>()) * size0 + local0);
    ROC_ASSUME(i32(id0) >= 0);
    const u32 size1 = 1, local1 = 0;
    ROC_ASSUME(local1 < size1);
    const u64 id1 = i32(u32(roc::group_id<1>()) * size1 + local1);
    ROC_ASSUME(i32(id1) >= 0);
    const u32 size2 = 1, local2 = 0;
    ROC_ASSUME(local2 < size2);
    const u64 id2 = i32(u32(roc::group_id<2>()) * size2 + local2);
    ROC_ASSUME(i32(id2) >= 0);
    u32* t0 = (u32*)(__builtin_assume_aligned(a.a0, 16));
    u64 t1 = (u64)(a.a1);
    u64 t3 = (u64)(local0);
    u64 t4 = (u64)(local1);
    u64 t5 = (u64)(local2);
    bool t6;
    u32* t7;
    u32 t8;
    u32 t9;
    T0 t10;
    T0 t11;

    t6 = bool(i32(t3) < i32(t1));
    t7 = t0 + t3;
    t8 = roc::read(t7);
    for (u32 k9 = u32(u32(0)); k9 < u32(t8); ++k9) {
        t9 = u32(k9);
        roc::barrier();
    }
    roc::barrier();
}
