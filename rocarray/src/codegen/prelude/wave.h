// Votes across a group, and moves between the lanes of a wave.
//
// `active` is exactly the lanes that make the call, though lanes that have returned may stay in
// it. Reading from a lane that does not make the call gives unspecified bits.

namespace roc {

ROC_FN bool barrier_any(bool vote) { return barrier_count(vote) != 0; }
ROC_FN bool barrier_all(bool vote) { return barrier_count(!vote) == 0; }

// Moves a T as 32-bit words. `reach` is the lane or distance to use, below the wave size. A pin (see
// amd.h) waits for its operand, so the results are pinned only after every shuffle has been issued.
#define ROC_SHUFFLE(name, reach) \
    template <class T> ROC_FN T name(Mask active, T value, u32 n) { \
        constexpr int count = (sizeof(T) + 3) / 4; \
        u32 words[count] = {}; \
        hw::copy<sizeof(T)>(words, &value); \
        _Pragma("unroll") for (int i = 0; i < count; ++i) hw::pin(words[i]); \
        _Pragma("unroll") for (int i = 0; i < count; ++i) words[i] = hw::name(active, words[i], reach); \
        _Pragma("unroll") for (int i = 0; i < count; ++i) hw::pin(words[i]); \
        hw::copy<sizeof(T)>(&value, words); \
        return value; \
    }
ROC_SHUFFLE(shuffle, n % ROC_WAVE_SIZE)
ROC_SHUFFLE(shuffle_xor, n % ROC_WAVE_SIZE)
// A lane whose source would lie outside the wave keeps its own value.
ROC_SHUFFLE(shuffle_up, n < ROC_WAVE_SIZE ? n : 0)
ROC_SHUFFLE(shuffle_down, n < ROC_WAVE_SIZE ? n : 0)
#undef ROC_SHUFFLE

}  // namespace roc
