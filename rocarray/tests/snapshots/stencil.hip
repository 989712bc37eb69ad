struct Arguments {
    roc::Header header;
    u64 a0;
    f64* a1;
    u64 a2;
    f64* a3;
    u64 a4;
    u64 items[3];
};
static_assert(sizeof(Arguments) == 88 && ROC_OFFSET(Arguments, a0) == 24 && ROC_OFFSET(Arguments, a1) == 32 && ROC_OFFSET(Arguments, a2) == 40 && ROC_OFFSET(Arguments, a3) == 48 && ROC_OFFSET(Arguments, a4) == 56, "the host packs otherwise");

ROC_KERNEL(256) stencil_kernel(Arguments a) {
    const roc::Header& header = a.header;
    const u32 size0 = 64, local0 = roc::local_id<0>();
    ROC_ASSUME(local0 < size0);
    const u64 id0 = i32((u32(roc::group_id<0>()) * size0 + local0) * 2);
    ROC_ASSUME(i32(id0) >= 0);
    const u32 size1 = 4, local1 = roc::local_id<1>();
    ROC_ASSUME(local1 < size1);
    const u64 id1 = i32(u32(roc::group_id<1>()) * size1 + local1);
    ROC_ASSUME(i32(id1) >= 0);
    const u32 size2 = 1, local2 = 0;
    ROC_ASSUME(local2 < size2);
    const u64 id2 = i32(0);
    ROC_ASSUME(i32(id2) >= 0);
    if (i32(id0) >= i32(a.items[0])) return;
    if (i32(id1) >= i32(a.items[1])) return;
    u64 t0 = (u64)(a.a0);
    f64* t1 = (f64*)(__builtin_assume_aligned(a.a1, 16));
    u64 t2 = (u64)(a.a2);
    f64* t3 = (f64*)(__builtin_assume_aligned(a.a3, 16));
    u64 t4 = (u64)(a.a4);
    u64 t6 = (u64)(id1);
    u64 t7 = (u64)(id2);
    u64 t5;
    u64 t11;
    u64 t12;
    bool t13;
    bool t15;
    u64 t17;
    bool t18;
    u64 t20;
    bool t21;
    bool t22;
    u64 t23;
    bool t24;
    f64* t25;
    f64 t26;
    u64 t27;
    bool t28;
    f64* t29;
    f64 t30;
    f64 t31;
    bool t32;
    f64* t33;
    u64 t5_0{};
    u64 t11_0{};
    u64 t12_0{};
    bool t13_0{};
    bool t15_0{};
    u64 t17_0{};
    bool t18_0{};
    u64 t20_0{};
    bool t21_0{};
    bool t22_0{};
    u64 t23_0{};
    bool t24_0{};
    f64* t25_0{};
    f64 t26_0{};
    u64 t27_0{};
    bool t28_0{};
    f64* t29_0{};
    f64 t30_0{};
    f64 t31_0{};
    bool t32_0{};
    f64* t33_0{};
    u64 t5_1{};
    u64 t11_1{};
    u64 t12_1{};
    bool t13_1{};
    bool t15_1{};
    u64 t17_1{};
    bool t18_1{};
    u64 t20_1{};
    bool t21_1{};
    bool t22_1{};
    u64 t23_1{};
    bool t24_1{};
    f64* t25_1{};
    f64 t26_1{};
    u64 t27_1{};
    bool t28_1{};
    f64* t29_1{};
    f64 t30_1{};
    f64 t31_1{};
    bool t32_1{};
    f64* t33_1{};
    if (id0 + 1 * 1 < a.items[0]) {
        bool on0 = true; t5_0 = id0 + 0 * 1;
        bool on1 = true; t5_1 = id0 + 1 * 1;
        bool at0_0 = false, entered0_0 = on0;
        bool at0_1 = false, entered0_1 = on1;
        t11_0 = u64(u32(t6) * u32(t0));
        t11_1 = u64(u32(t6) * u32(t0));
        t12_0 = u64(u32(t11_0) + u32(t5_0));
        t12_1 = u64(u32(t11_1) + u32(t5_1));
        bool at1_0 = false, entered1_0 = on0;
        bool at1_1 = false, entered1_1 = on1;
        bool at2_0 = false, entered2_0 = on0;
        bool at2_1 = false, entered2_1 = on1;
        t13_0 = bool(u32(t5_0) == u32(u64(0)));
        t13_1 = bool(u32(t5_1) == u32(u64(0)));
        at2_0 = at2_0 || (on0 && t13_0); on0 = on0 && !t13_0;
        at2_1 = at2_1 || (on1 && t13_1); on1 = on1 && !t13_1;
        t15_0 = bool(u32(t6) == u32(u64(0)));
        t15_1 = bool(u32(t6) == u32(u64(0)));
        at2_0 = at2_0 || (on0 && t15_0); on0 = on0 && !t15_0;
        at2_1 = at2_1 || (on1 && t15_1); on1 = on1 && !t15_1;
        t17_0 = u64(u32(t5_0) + u32(u64(1)));
        t17_1 = u64(u32(t5_1) + u32(u64(1)));
        t18_0 = bool(u32(t17_0) >= u32(t0));
        t18_1 = bool(u32(t17_1) >= u32(t0));
        at2_0 = at2_0 || (on0 && t18_0); on0 = on0 && !t18_0;
        at2_1 = at2_1 || (on1 && t18_1); on1 = on1 && !t18_1;
        t20_0 = u64(u32(t6) + u32(u64(1)));
        t20_1 = u64(u32(t6) + u32(u64(1)));
        t21_0 = bool(u32(t20_0) >= u32(t0));
        t21_1 = bool(u32(t20_1) >= u32(t0));
        t22_0 = !t21_0;
        t22_1 = !t21_1;
        at1_0 = at1_0 || (on0 && t22_0); on0 = on0 && !t22_0;
        at1_1 = at1_1 || (on1 && t22_1); on1 = on1 && !t22_1;
        on0 = on0 || at2_0;
        on1 = on1 || at2_1;
        at0_0 = at0_0 || (on0 && true); on0 = on0 && !true;
        at0_1 = at0_1 || (on1 && true); on1 = on1 && !true;
        on0 = on0 || at1_0;
        on1 = on1 || at1_1;
        t23_0 = u64(u32(t12_0) - u32(t0));
        t23_1 = u64(u32(t12_1) - u32(t0));
        t24_0 = bool(u32(t23_0) < u32(t2));
        t24_1 = bool(u32(t23_1) < u32(t2));
        t25_0 = t1 + t23_0;
        t25_1 = t1 + t23_1;
        if (on0 && on1) {
            auto vector = roc::read_vector<2>(t25_0);
            t26_0 = vector.v[0];
            t26_1 = vector.v[1];
        }
        else {
            if (on0) t26_0 = roc::read(t25_0);
            if (on1) t26_1 = roc::read(t25_1);
        }
        t27_0 = u64(u32(t12_0) + u32(t0));
        t27_1 = u64(u32(t12_1) + u32(t0));
        t28_0 = bool(u32(t27_0) < u32(t2));
        t28_1 = bool(u32(t27_1) < u32(t2));
        t29_0 = t1 + t27_0;
        t29_1 = t1 + t27_1;
        if (on0 && on1) {
            auto vector = roc::read_vector<2>(t29_0);
            t30_0 = vector.v[0];
            t30_1 = vector.v[1];
        }
        else {
            if (on0) t30_0 = roc::read(t29_0);
            if (on1) t30_1 = roc::read(t29_1);
        }
        t31_0 = t26_0 + t30_0;
        t31_1 = t26_1 + t30_1;
        t32_0 = bool(u32(t12_0) < u32(t4));
        t32_1 = bool(u32(t12_1) < u32(t4));
        t33_0 = t3 + t12_0;
        t33_1 = t3 + t12_1;
        if (on0 && on1) {
            roc::Vector<f64, 2> vector;
            vector.v[0] = t31_0;
            vector.v[1] = t31_1;
            roc::store_vector(t33_0, vector);
        }
        else {
            if (on0) *t33_0 = t31_0;
            if (on1) *t33_1 = t31_1;
        }
        on0 = entered0_0;
        on1 = entered0_1;
        return;
    }
    _Pragma("unroll 1")
    for (u64 id = id0; id < a.items[0]; id += 1) {
        t5 = id;
            t11 = u64(i32(t6) * i32(t0));
            t12 = u64(i32(t11) + i32(t5));
                    t13 = bool(i32(t5) == i32(u64(0)));
                    if (t13) { goto end2; }
                    t15 = bool(i32(t6) == i32(u64(0)));
                    if (t15) { goto end2; }
                    t17 = u64(i32(t5) + i32(u64(1)));
                    t18 = bool(i32(t17) >= i32(t0));
                    if (t18) { goto end2; }
                    t20 = u64(i32(t6) + i32(u64(1)));
                    t21 = bool(i32(t20) >= i32(t0));
                    t22 = !t21;
                    if (t22) { goto end1; }
                end2:;
                goto end0;
            end1:;
            t23 = u64(i32(t12) - i32(t0));
            t24 = bool(i32(t23) < i32(t2));
            t25 = t1 + t23;
            t26 = roc::read(t25);
            t27 = u64(i32(t12) + i32(t0));
            t28 = bool(i32(t27) < i32(t2));
            t29 = t1 + t27;
            t30 = roc::read(t29);
            t31 = t26 + t30;
            t32 = bool(i32(t12) < i32(t4));
            t33 = t3 + t12;
            *t33 = t31;
        end0:;
    }
}
