struct Arguments {
    roc::Header header;
    f32 a0;
    f32* a1;
    u64 a2;
    f32* a3;
    u64 a4;
    u64 items[3];
};
static_assert(sizeof(Arguments) == 88 && ROC_OFFSET(Arguments, a0) == 24 && ROC_OFFSET(Arguments, a1) == 32 && ROC_OFFSET(Arguments, a2) == 40 && ROC_OFFSET(Arguments, a3) == 48 && ROC_OFFSET(Arguments, a4) == 56, "the host packs otherwise");

ROC_KERNEL(256) saxpy_kernel(Arguments a) {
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
    f32 t0 = (f32)(a.a0);
    f32* t1 = (f32*)(a.a1);
    u64 t2 = (u64)(a.a2);
    f32* t3 = (f32*)(a.a3);
    u64 t4 = (u64)(a.a4);
    u64 t6 = (u64)(id1);
    u64 t7 = (u64)(id2);
    u64 t5;
    bool t10;
    f32* t11;
    f32 t12;
    f32 t13;
    bool t8;
    f32* t9;
    f32 t14;
    f32 t15;
    u32 site;
    u64 operand[2] = {};
#undef ROC_REPORT
#define ROC_REPORT roc::fault(header, site, id0 + a.items[0] * (id1 + a.items[1] * id2), operand)
#undef ROC_FAIL
#define ROC_FAIL ROC_FAIL_WITH_OPERANDS
    t5 = id0;
    t10 = t5 < t2;
    if (ROC_UNLIKELY(!t10)) { site = 1; operand[0] = roc::to_operand(t2); operand[1] = roc::to_operand(t5); ROC_FAIL; }
    t11 = t1 + t5;
    t12 = roc::read(t11);
    t13 = t0 * t12;
    t8 = t5 < t4;
    if (ROC_UNLIKELY(!t8)) { site = 0; operand[0] = roc::to_operand(t4); operand[1] = roc::to_operand(t5); ROC_FAIL; }
    t9 = t3 + t5;
    t14 = *t9;
    t15 = t14 + t13;
    *t9 = t15;
    return;
fault:
    ROC_REPORT;
}
