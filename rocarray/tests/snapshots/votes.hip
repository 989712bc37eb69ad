struct Arguments {
    roc::Header header;
    u32 a0;
    u64* a1;
    u64 a2;
    u64 shared_len;
};
static_assert(sizeof(Arguments) == 56 && ROC_OFFSET(Arguments, a0) == 24 && ROC_OFFSET(Arguments, a1) == 32 && ROC_OFFSET(Arguments, a2) == 40, "the host packs otherwise");

ROC_KERNEL(64) votes_kernel(Arguments a) {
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
    const u32 total = size0 * size1 * size2, rest = total % ROC_WAVE_SIZE;
    const bool partial = rest != 0 && local0 + size0 * (local1 + size1 * local2) >= total - rest;
    roc::Mask mask = partial ? (roc::Mask(1) << rest) - 1 : ~roc::Mask(0);
    u32 leaving = 0;
    u32 t0 = (u32)(a.a0);
    u64* t1 = (u64*)(__builtin_assume_aligned(a.a1, 16));
    u64 t2 = (u64)(a.a2);
    u64 t4 = (u64)(id1);
    u64 t5 = (u64)(id2);
    u64 t3;
    u64 v9;
    bool t6;
    u64* t7;
    u64 t8;
    u32 t18;
    u32 t23;
    bool t24;
    bool t25;
    u64 t26;
    bool t28;
    bool t29;
    u64 t31;
    u64 t33;
    u64 t34;
    bool t36;
    u64 t37;
    u64 t39;
    u64 t40;
    u64 t41;
    u64 t42;
    roc::Mask entered1;
    roc::Mask entered2;
    roc::Mask entered3;
    t3 = id0;
    t6 = bool(i32(t3) < i32(t2));
    t7 = t1 + t3;
    t8 = u64(roc::opaque(roc::to_operand(u64(*t7))));
    v9 = t8;
    entered1 = mask;
        for (i32 k18 = i32(u32(0)); k18 < i32(t0); ++k18) {
            t18 = u32(k18);
            entered2 = mask;
                t23 = u32(ROC_DIVIDE(u32, remainder, t18, %, u32(2)));
                t24 = bool(i32(t23) == i32(u32(0)));
                t25 = !t24;
                mask = roc::ballot(mask, !t25);
                if (t25) { goto end2; }
                entered3 = mask;
                    t26 = v9;
                    t28 = t26 == u64(7);
                    t29 = !t28;
                    if (t29) { goto end3; }
                    leaving = 2; goto end3;
                end3:;
                mask = roc::ballot(entered3, leaving == 0);
                if (leaving == 2) { leaving = 0; leaving = 2; goto end2; }
                t31 = roc::wave_shuffle_xor(mask, t26, u64(1));
                t33 = roc::wrapping_add(t26, t31);
                v9 = t33;
            end2:;
            mask = roc::ballot(entered2, leaving == 0);
            if (leaving == 2) { leaving = 0; goto end1; }
            t34 = v9;
            t36 = t34 > u64(9);
            t37 = roc::ballot(mask, t36);
            t39 = t34 ^ t37;
            v9 = t39;
        }
    end1:;
    mask = entered1;
    t40 = v9;
    t41 = mask;
    t42 = roc::wrapping_add(t40, t41);
    *t7 = t42;
}
