
// How a work-item reports to the host. mailbox.rs describes the layout and mirrors the constants.
// Slots are claimed in device memory, because an atomic on host memory can silently do nothing.

namespace roc {

struct Header {
    u64* counters;
    u64* mailbox;
    u64 slot;
};

namespace mail {
constexpr u64 text_words = 32768, text_start = 8, record_words = 18, record_start = text_start + text_words;
constexpr u64 text_claimed = 0, text_dropped = 1, failed_start = 2;

// The compiler must not gather the operands in registers first. So the stores are atomic, and
// those of a long record each stand behind a test of their own, which always passes.
template <int N> ROC_FN void write(u64* to, const u64 (&operands)[N]) {
    static_assert(N >= 1 && N <= 16, "a record holds 1 to 16 operands");
#pragma unroll
    for (int i = 0; i < N; ++i) {
        if (N <= 2 || u64(to) != i + 1) hw::store_to_host(to + i, operands[i]);
    }
}
}  // namespace mail

// Counts a failed work-item, and records it if it is its launch's first. The caller then returns.
template <int N> ROC_FN void fault(Header header, u32 site, u64 item, const u64 (&operands)[N]) {
    if (hw::atomic_add(header.counters + mail::failed_start + header.slot, u64(1)) != 0) return;
    u64* record = header.mailbox + mail::record_start + header.slot * mail::record_words;
    hw::store_to_host((u32*)record, site);
    hw::store_to_host(record + 1, item);
    mail::write(record + 2, operands);
    hw::publish((u32*)header.mailbox, 1u);
}

// Records one piece of output, or counts it if the mailbox is full.
template <int N> ROC_FN void print(Header header, u32 site, u64, const u64 (&operands)[N]) {
    u64 start = hw::atomic_add(header.counters + mail::text_claimed, u64(N + 1));
    if (start + N + 1 > mail::text_words) {
        hw::atomic_add(header.counters + mail::text_dropped, u64(1));
        return;
    }
    u64* record = header.mailbox + mail::text_start + start;
    hw::store_to_host(record, header.slot << 40 | u64(N) << 32 | site);
    mail::write(record + 1, operands);
    hw::publish((u32*)header.mailbox, 1u);
}

}  // namespace roc
