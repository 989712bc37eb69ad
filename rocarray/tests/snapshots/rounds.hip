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
    struct alignas(u32) alignas(16) S19 { u32 value; };
    ROC_SHARED S19 s19;
    u32* t19 = &roc::shared_address(&s19)->value;
    u32 v20;
    u32 v24;
    T0 t22;
    T0 t23;
    bool t6;
    u32* t7;
    u32 t8;
    u32 t16;
    u32 t25;
    u32 t27;
    u32 t28;
    u32 t30;
    u32 t32;
    u32 t34;
    u32 t35;
    u32 t36;
    u32 t37;
    u32 t38;
    u32 t39;
    u32 t40;
    bool t41;
    u32 t42;
    bool t43;
    bool t44;
    bool t45;
    T0 t17;
    u32 t46;
    u32 t48;
    u32 t49;
    u32 t50;
    u32 t51;
    u32 t52;
    bool t53;
    u32 t54;
    bool t55;
    bool t56;
    bool t57;
    T0 t18;
    u32 site;
    u64 operand[1] = {};
#undef ROC_REPORT
#define ROC_REPORT roc::fault(header, site, id0 + (u64(roc::group_count<0>()) * size0) * (id1 + (u64(roc::group_count<1>()) * size1) * id2), operand)
#undef ROC_FAIL
#define ROC_FAIL goto fault

    v20 = u32(0);
    roc::atomic_store(t19, u32(0));
    roc::barrier();
    t6 = bool(i32(t3) < i32(t1));
    t7 = t0 + t3;
    t8 = roc::read(t7);
    v24 = u32(0);
    for (u32 k16 = u32(u32(0)); k16 < u32(t8); ++k16) {
        t16 = u32(k16);
        t25 = v24;
        t27 = roc::wrapping_add(t25, u32(1));
        v24 = t27;
        t28 = v20;
        t30 = roc::wrapping_add(t28, u32(18));
        t32 = roc::wrapping_mul(t30, u32(0x9e3779b1ull));
        t34 = roc::wrapping_shr(t32, u32(15));
        t35 = t32 ^ t34;
        t36 = t35 ^ t27;
        t37 = roc::wrapping_mul(t36, u32(0x9e3779b1ull));
        t38 = roc::wrapping_shr(t37, u32(15));
        t39 = t37 ^ t38;
            t40 = roc::atomic_load(t19);
            t41 = t40 == t39;
            if (t41) { goto end2; }
            t42 = roc::atomic_compare_exchange(t19, t28, t39);
            t43 = t42 == t28;
            t44 = t42 == t39;
            t45 = t43 | t44;
            if (ROC_UNLIKELY(!t45)) { site = 1; ROC_FAIL; }
        end2:;
        v20 = t39;
        roc::barrier();
    }
    t46 = v20;
    t48 = roc::wrapping_add(t46, u32(19));
    t49 = roc::wrapping_mul(t48, u32(0x9e3779b1ull));
    t50 = roc::wrapping_shr(t49, u32(15));
    t51 = t49 ^ t50;
        t52 = roc::atomic_load(t19);
        t53 = t52 == t51;
        if (t53) { goto end3; }
        t54 = roc::atomic_compare_exchange(t19, t46, t51);
        t55 = t54 == t46;
        t56 = t54 == t51;
        t57 = t55 | t56;
        if (ROC_UNLIKELY(!t57)) { site = 2; ROC_FAIL; }
    end3:;
    v20 = t51;
    roc::barrier();
    return;
fault:
    ROC_REPORT;
}
