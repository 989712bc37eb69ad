// ROC_DIRECT and ROC_STAGED list the arrays that `element` reads, each as its type and its name.

#define ROC_MEMBER(Of, name) Of::Type name;
struct Inputs { ROC_DIRECT(ROC_MEMBER) ROC_STAGED(ROC_MEMBER) };
#undef ROC_MEMBER

// Fills in one element's inputs, or those of a vector of elements.
template <bool Wide> ROC_FN void load(const Args& a, const Place& place, Inputs* in) {
#define ROC_LOAD(Of, name) { \
        Of::Type loaded[WIDTH]; \
        Of::load<Wide>(a, place, loaded); \
        ROC_EACH(i, Wide ? WIDTH : 1) in[i].name = loaded[i]; \
    }
    ROC_DIRECT(ROC_LOAD)
#undef ROC_LOAD
}
