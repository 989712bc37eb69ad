struct Arguments {
    roc::Header header;
    f32* a0;
    u64 a1;
    u64 a2;
    i64 a3;
    i64 a4;
    u32* a5;
    u64 a6;
    f32* a7;
    u64 a8;
    u64 items[3];
};
static_assert(sizeof(Arguments) == 120 && ROC_OFFSET(Arguments, a0) == 24 && ROC_OFFSET(Arguments, a1) == 32 && ROC_OFFSET(Arguments, a2) == 40 && ROC_OFFSET(Arguments, a3) == 48 && ROC_OFFSET(Arguments, a4) == 56 && ROC_OFFSET(Arguments, a5) == 64 && ROC_OFFSET(Arguments, a6) == 72 && ROC_OFFSET(Arguments, a7) == 80 && ROC_OFFSET(Arguments, a8) == 88, "the host packs otherwise");

ROC_KERNEL(256) gather_kernel(Arguments a) {
    const roc::Header& header = a.header;
    const u32 size0 = roc::group_size<0>(), local0 = roc::local_id<0>();
    ROC_ASSUME(local0 < size0);
    const u64 id0 = i32(u32(roc::group_id<0>()) * size0 + local0);
    ROC_ASSUME(i32(id0) >= 0);
    const u32 size1 = 1, local1 = 0;
    ROC_ASSUME(local1 < size1);
    const u64 id1 = i32(0);
    ROC_ASSUME(i32(id1) >= 0);
    const u32 size2 = 1, local2 = 0;
    ROC_ASSUME(local2 < size2);
    const u64 id2 = i32(0);
    ROC_ASSUME(i32(id2) >= 0);
    if (i32(id0) >= i32(a.items[0])) return;
    f32* t0 = (f32*)(a.a0);
    u64 t1 = (u64)(a.a1);
    u64 t2 = (u64)(a.a2);
    i64 t3 = (i64)(a.a3);
    i64 t4 = (i64)(a.a4);
    u32* t5 = (u32*)(a.a5);
    u64 t6 = (u64)(a.a6);
    f32* t7 = (f32*)(a.a7);
    u64 t8 = (u64)(a.a8);
    u64 t10 = (u64)(id1);
    u64 t11 = (u64)(id2);
    u64 t9;
    bool t12;
    u32* t13;
    u32 t14;
    u64 t15;
    bool t18;
    i64 t19;
    i64 t20;
    bool t21;
    i64 t23;
    i64 t24;
    f32* t26;
    f32 t27;
    bool t28;
    f32* t29;
    u32 site;
    u64 operand[2] = {};
#undef ROC_REPORT
#define ROC_REPORT roc::fault(header, site, id0 + a.items[0] * (id1 + a.items[1] * id2), operand)
#undef ROC_FAIL
#define ROC_FAIL ROC_FAIL_WITH_OPERANDS
    t9 = id0;
    t12 = t9 < t6;
    if (ROC_UNLIKELY(!t12)) { site = 0; operand[0] = roc::to_operand(t6); operand[1] = roc::to_operand(t9); ROC_FAIL; }
    t13 = t5 + t9;
    t14 = u32(roc::opaque(roc::to_operand(u32(*t13))));
    t15 = roc::cast<u64>(t14);
    t18 = t15 < t1;
    if (ROC_UNLIKELY(!t18)) { site = 1; operand[0] = roc::to_operand(t1); operand[1] = roc::to_operand(t15); ROC_FAIL; }
    t19 = roc::cast<i64>(t15);
    t20 = roc::wrapping_mul(t19, t3);
    t21 = u64(1) < t2;
    if (ROC_UNLIKELY(!t21)) { site = 2; operand[0] = roc::to_operand(t2); ROC_FAIL; }
    t23 = roc::wrapping_mul(i64(1), t4);
    t24 = roc::wrapping_add(t20, t23);
    t26 = t0 + t24;
    t27 = roc::read(t26);
    t28 = t9 < t8;
    if (ROC_UNLIKELY(!t28)) { site = 3; operand[0] = roc::to_operand(t8); operand[1] = roc::to_operand(t9); ROC_FAIL; }
    t29 = t7 + t9;
    *t29 = t27;
    return;
fault:
    ROC_REPORT;
}
