struct alignas(4) T0 { u32 v[64]; };
static_assert(sizeof(T0) == 256, "the layout differs from Rust's");
struct alignas(1) T1 { };
struct Arguments {
    roc::Header header;
    u32* a0;
    u64 a1;
    u32* a2;
    u64 a3;
    u64 shared_len;
};
static_assert(sizeof(Arguments) == 64 && ROC_OFFSET(Arguments, a0) == 24 && ROC_OFFSET(Arguments, a1) == 32 && ROC_OFFSET(Arguments, a2) == 40 && ROC_OFFSET(Arguments, a3) == 48, "the host packs otherwise");

ROC_KERNEL(64) reduce_kernel(Arguments a) {
    const roc::Header& header = a.header;
    const u32 size0 = 64, local0 = roc::local_id<0>();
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
    u32* t2 = (u32*)(__builtin_assume_aligned(a.a2, 16));
    u64 t3 = (u64)(a.a3);
    u64 t5 = (u64)(local0);
    u64 t6 = (u64)(local1);
    u64 t7 = (u64)(local2);
    u64 t12 = (u64)(id1);
    u64 t13 = (u64)(id2);
    u64 t26 = (u64)(size0);
    u64 t27 = (u64)(size1);
    u64 t28 = (u64)(size2);
    struct alignas(T0) alignas(16) S4 { T0 value; };
    ROC_SHARED S4 s4;
    T0* t4 = &roc::shared_address(&s4)->value;
    u64 t11;
    u32 v19;
    u32 v33;
    bool t14;
    bool t15;
    u32* t17;
    u32 t18;
    u32 t21;
    bool t23;
    u32* t24;
    u32* t25;
    u64 t32;
    u64 t34;
    bool t35;
    bool t36;
    T1 t37;
    bool t39;
    bool t40;
    u64 t45;
    bool t46;
    u32* t48;
    u32 t49;
    u32 t50;
    u32 t51;
    u64 t53;
    bool t54;
    bool t55;
    bool t56;
    u32* t57;
    u32 t59;
    u32 t60;
    u32 site;
    u64 operand[1] = {};
#undef ROC_REPORT
#define ROC_REPORT roc::fault(header, site, id0 + (u64(roc::group_count<0>()) * size0) * (id1 + (u64(roc::group_count<1>()) * size1) * id2), operand)
#undef ROC_FAIL
#define ROC_FAIL ROC_FAIL_WITH_OPERANDS
    t11 = id0;
            t14 = bool(i32(t11) < i32(t1));
            t15 = !t14;
            if (t15) { goto end2; }
            t17 = t0 + t11;
            t18 = roc::read(t17);
            v19 = t18;
            goto end1;
        end2:;
        v19 = u32(0);
    end1:;
    t21 = v19;
    t23 = bool(i32(t5) < i32(u64(64)));
    t24 = &t4->v[0];
    t25 = t24 + t5;
    *t25 = t21;
    t32 = u64(ROC_DIVIDE(u32, quotient, t26, /, u64(2)));
    v33 = t32;
        for (;;) {
                    t34 = v33;
                    t35 = t34 > u64(0);
                    t36 = !t35;
                    if (t36) { goto end5; }
                    roc::barrier();
                        t39 = t5 < t34;
                        t40 = !t39;
                        if (t40) { goto end6; }
                        t45 = roc::wrapping_add(t5, t34);
                        t46 = t45 < u64(64);
                        if (ROC_UNLIKELY(!t46)) { site = 3; operand[0] = roc::to_operand(t45); ROC_FAIL; }
                        t48 = t24 + t45;
                        t49 = *t48;
                        t50 = *t25;
                        t51 = roc::wrapping_add(t50, t49);
                        *t25 = t51;
                    end6:;
                    t53 = u64(ROC_DIVIDE(u32, quotient, t34, /, u64(2)));
                    v33 = t53;
                    goto end4;
                end5:;
                goto end3;
            end4:;
        }
    end3:;
        t54 = bool(i32(t5) == i32(u64(0)));
        t55 = !t54;
        if (t55) { goto end7; }
        t56 = bool(i32(u64(0)) < i32(t3));
        t57 = t2 + u64(0);
        t59 = *t24;
        t60 = roc::atomic_add(t57, t59);
    end7:;
    return;
fault:
    ROC_REPORT;
}
