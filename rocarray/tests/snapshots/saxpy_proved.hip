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
    const u32 size0 = 256, local0 = roc::local_id<0>();
    ROC_ASSUME(local0 < size0);
    const u64 id0 = i32((u32(roc::group_id<0>()) * size0 + local0) * 4);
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
    f32* t1 = (f32*)(__builtin_assume_aligned(a.a1, 16));
    u64 t2 = (u64)(a.a2);
    f32* t3 = (f32*)(__builtin_assume_aligned(a.a3, 16));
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
    u64 t5_0{};
    bool t10_0{};
    f32* t11_0{};
    f32 t12_0{};
    f32 t13_0{};
    bool t8_0{};
    f32* t9_0{};
    f32 t14_0{};
    f32 t15_0{};
    u64 t5_1{};
    bool t10_1{};
    f32* t11_1{};
    f32 t12_1{};
    f32 t13_1{};
    bool t8_1{};
    f32* t9_1{};
    f32 t14_1{};
    f32 t15_1{};
    u64 t5_2{};
    bool t10_2{};
    f32* t11_2{};
    f32 t12_2{};
    f32 t13_2{};
    bool t8_2{};
    f32* t9_2{};
    f32 t14_2{};
    f32 t15_2{};
    u64 t5_3{};
    bool t10_3{};
    f32* t11_3{};
    f32 t12_3{};
    f32 t13_3{};
    bool t8_3{};
    f32* t9_3{};
    f32 t14_3{};
    f32 t15_3{};
    if (id0 + 3 * 1 < a.items[0]) {
        bool on0 = true; t5_0 = id0 + 0 * 1;
        bool on1 = true; t5_1 = id0 + 1 * 1;
        bool on2 = true; t5_2 = id0 + 2 * 1;
        bool on3 = true; t5_3 = id0 + 3 * 1;
        t10_0 = bool(u32(t5_0) < u32(t2));
        t10_1 = bool(u32(t5_1) < u32(t2));
        t10_2 = bool(u32(t5_2) < u32(t2));
        t10_3 = bool(u32(t5_3) < u32(t2));
        t11_0 = t1 + t5_0;
        t11_1 = t1 + t5_1;
        t11_2 = t1 + t5_2;
        t11_3 = t1 + t5_3;
        if (on0 && on1 && on2 && on3) {
            auto vector = roc::read_vector<4>(t11_0);
            t12_0 = vector.v[0];
            t12_1 = vector.v[1];
            t12_2 = vector.v[2];
            t12_3 = vector.v[3];
        }
        else {
            if (on0) t12_0 = roc::read(t11_0);
            if (on1) t12_1 = roc::read(t11_1);
            if (on2) t12_2 = roc::read(t11_2);
            if (on3) t12_3 = roc::read(t11_3);
        }
        t13_0 = t0 * t12_0;
        t13_1 = t0 * t12_1;
        t13_2 = t0 * t12_2;
        t13_3 = t0 * t12_3;
        t8_0 = bool(u32(t5_0) < u32(t4));
        t8_1 = bool(u32(t5_1) < u32(t4));
        t8_2 = bool(u32(t5_2) < u32(t4));
        t8_3 = bool(u32(t5_3) < u32(t4));
        t9_0 = t3 + t5_0;
        t9_1 = t3 + t5_1;
        t9_2 = t3 + t5_2;
        t9_3 = t3 + t5_3;
        if (on0 && on1 && on2 && on3) {
            auto vector = roc::load_vector<4>(t9_0);
            t14_0 = vector.v[0];
            t14_1 = vector.v[1];
            t14_2 = vector.v[2];
            t14_3 = vector.v[3];
        }
        else {
            if (on0) t14_0 = *t9_0;
            if (on1) t14_1 = *t9_1;
            if (on2) t14_2 = *t9_2;
            if (on3) t14_3 = *t9_3;
        }
        t15_0 = t14_0 + t13_0;
        t15_1 = t14_1 + t13_1;
        t15_2 = t14_2 + t13_2;
        t15_3 = t14_3 + t13_3;
        if (on0 && on1 && on2 && on3) {
            roc::Vector<f32, 4> vector;
            vector.v[0] = t15_0;
            vector.v[1] = t15_1;
            vector.v[2] = t15_2;
            vector.v[3] = t15_3;
            roc::store_vector(t9_0, vector);
        }
        else {
            if (on0) *t9_0 = t15_0;
            if (on1) *t9_1 = t15_1;
            if (on2) *t9_2 = t15_2;
            if (on3) *t9_3 = t15_3;
        }
        return;
    }
    _Pragma("unroll 1")
    for (u64 id = id0; id < a.items[0]; id += 1) {
        t5 = id;
        t10 = bool(i32(t5) < i32(t2));
        t11 = t1 + t5;
        t12 = roc::read(t11);
        t13 = t0 * t12;
        t8 = bool(i32(t5) < i32(t4));
        t9 = t3 + t5;
        t14 = *t9;
        t15 = t14 + t13;
        *t9 = t15;
    }
}
