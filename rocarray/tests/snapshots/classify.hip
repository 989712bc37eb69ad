struct Arguments {
    roc::Header header;
    i32* a0;
    u64 a1;
    u64 items[3];
};
static_assert(sizeof(Arguments) == 64 && ROC_OFFSET(Arguments, a0) == 24 && ROC_OFFSET(Arguments, a1) == 32, "the host packs otherwise");

ROC_KERNEL(256) classify_kernel(Arguments a) {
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
    i32* t0 = (i32*)(a.a0);
    u64 t1 = (u64)(a.a1);
    u64 t3 = (u64)(id1);
    u64 t4 = (u64)(id2);
    u64 t2;
    u8 v17;
    i32 v18;
    i32 v27;
    bool t5;
    i32* t6;
    i32 t7;
    i32 t12;
    bool t14;
    bool t15;
    i32 t16;
    bool t19;
    i32 t20;
    bool t21;
    i32 t24;
    bool t25;
    bool t26;
    bool t29;
    bool t30;
    bool t32;
    bool t33;
    bool t39;
    bool t40;
    bool t41;
    i32 t42;
    i32 t43;
    u32 site;
    u64 operand[2] = {};
#undef ROC_REPORT
#define ROC_REPORT roc::fault(header, site, id0 + a.items[0] * (id1 + a.items[1] * id2), operand)
#undef ROC_FAIL
#define ROC_FAIL ROC_FAIL_WITH_OPERANDS
    t2 = id0;
    t5 = t2 < t1;
    if (ROC_UNLIKELY(!t5)) { site = 0; operand[0] = roc::to_operand(t1); operand[1] = roc::to_operand(t2); ROC_FAIL; }
    t6 = t0 + t2;
    t7 = i32(roc::opaque(roc::to_operand(i32(*t6))));
            t12 = i32(ROC_DIVIDE(i32, remainder, t7, %, i32(2)));
            t14 = t12 == i32(0);
            t15 = !t14;
            if (t15) { goto end3; }
            t16 = i32(ROC_DIVIDE(i32, quotient, t7, /, i32(2)));
            v17 = true;
            v18 = t16;
            goto end2;
        end3:;
        v17 = false;
        v18 = i32(0);
    end2:;
    t19 = v17;
    t20 = v18;
            t21 = !t19;
            if (t21) { goto end5; }
            goto end4;
        end5:;
        t24 = *t6;
        if (ROC_UNLIKELY(!false)) { site = 2; operand[0] = roc::to_operand(t24); ROC_FAIL; }
    end4:;
            t25 = t20 == i32(0);
            t26 = !t25;
            if (t26) { goto end7; }
            v27 = i32(0xffffffffull);
            goto end6;
        end7:;
            t29 = t20 >= i32(1);
            t30 = !t29;
            if (t30) { goto end8; }
            t32 = bool(i32(t20) <= i32(i32(9)));
            t33 = !t32;
            if (t33) { goto end8; }
            t39 = t20 == i32(0xffffffffull);
            t40 = false & t39;
            t41 = !t40;
            t42 = i32(ROC_DIVIDE(i32, quotient, i32(100), /, t20));
            v27 = t42;
            goto end6;
        end8:;
        v27 = t20;
        goto end6;
    end6:;
    t43 = v27;
    *t6 = t43;
    return;
fault:
    ROC_REPORT;
}
