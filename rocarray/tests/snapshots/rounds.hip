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
    struct alignas(u32) alignas(16) S12 { u32 value; };
    ROC_SHARED S12 s12;
    u32* t12 = &roc::shared_address(&s12)->value;
    u32 v13;
    u32 v17;
    T0 t15;
    T0 t16;
    bool t6;
    u32* t7;
    u32 t8;
    u32 t9;
    u32 t18;
    u32 t20;
    u32 t21;
    u32 t23;
    u32 t25;
    u32 t27;
    u32 t28;
    u32 t29;
    u32 t30;
    u32 t31;
    u32 t32;
    u32 t33;
    bool t34;
    u32 t35;
    bool t36;
    bool t37;
    bool t38;
    T0 t10;
    u32 t39;
    u32 t41;
    u32 t42;
    u32 t43;
    u32 t44;
    u32 t45;
    bool t46;
    u32 t47;
    bool t48;
    bool t49;
    bool t50;
    T0 t11;
    u32 site;
    u64 operand[1] = {};
#undef ROC_REPORT
#define ROC_REPORT roc::fault(header, site, id0 + (u64(roc::group_count<0>()) * size0) * (id1 + (u64(roc::group_count<1>()) * size1) * id2), operand)
#undef ROC_FAIL
#define ROC_FAIL goto fault

    v13 = u32(0);
    roc::atomic_store(t12, u32(0));
    roc::barrier();
    t6 = bool(i32(t3) < i32(t1));
    t7 = t0 + t3;
    t8 = roc::read(t7);
    v17 = u32(0);
    for (u32 k9 = u32(u32(0)); k9 < u32(t8); ++k9) {
        t9 = u32(k9);
        t18 = v17;
        t20 = roc::wrapping_add(t18, u32(1));
        v17 = t20;
        t21 = v13;
        t23 = roc::wrapping_add(t21, u32(11));
        t25 = roc::wrapping_mul(t23, u32(0x9e3779b1ull));
        t27 = roc::wrapping_shr(t25, u32(15));
        t28 = t25 ^ t27;
        t29 = t28 ^ t20;
        t30 = roc::wrapping_mul(t29, u32(0x9e3779b1ull));
        t31 = roc::wrapping_shr(t30, u32(15));
        t32 = t30 ^ t31;
            t33 = roc::atomic_load(t12);
            t34 = t33 == t32;
            if (t34) { goto end2; }
            t35 = roc::atomic_compare_exchange(t12, t21, t32);
            t36 = t35 == t21;
            t37 = t35 == t32;
            t38 = t36 | t37;
            if (ROC_UNLIKELY(!t38)) { site = 1; ROC_FAIL; }
        end2:;
        v13 = t32;
        roc::barrier();
    }
    t39 = v13;
    t41 = roc::wrapping_add(t39, u32(12));
    t42 = roc::wrapping_mul(t41, u32(0x9e3779b1ull));
    t43 = roc::wrapping_shr(t42, u32(15));
    t44 = t42 ^ t43;
        t45 = roc::atomic_load(t12);
        t46 = t45 == t44;
        if (t46) { goto end3; }
        t47 = roc::atomic_compare_exchange(t12, t39, t44);
        t48 = t47 == t39;
        t49 = t47 == t44;
        t50 = t48 | t49;
        if (ROC_UNLIKELY(!t50)) { site = 2; ROC_FAIL; }
    end3:;
    v13 = t44;
    roc::barrier();
    return;
fault:
    ROC_REPORT;
}
