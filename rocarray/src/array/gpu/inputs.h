// ROC_DIRECT and ROC_STAGED list the arrays that `element` reads, each as its type and its name.

#define ROC_MEMBER(Of, name) Of::Type name;
struct Inputs { ROC_DIRECT(ROC_MEMBER) ROC_STAGED(ROC_MEMBER) };

#define ROC_CURSOR(Of, name) Of::Cursor name;
struct Cursors { ROC_DIRECT(ROC_CURSOR) };

#define ROC_POINT(Of, name) Of::cursor(a, place),
ROC_FN Cursors cursors(const Args& a, const Place& place) { return {ROC_DIRECT(ROC_POINT)}; }

// Sets one member of `in[0]`, or of a vector of inputs, from the array at `cursor`.
#define ROC_FETCH(Of, name, cursor, in) { \
        Of::Type loaded[WIDTH]; \
        Of::load<Wide>(a, cursor, y, x, loaded); \
        ROC_EACH(i, Wide ? WIDTH : 1) (in)[i].name = loaded[i]; \
    }

#define ROC_LOAD(Of, name) ROC_FETCH(Of, name, from.name, in)
template <bool Wide> ROC_FN void load(const Args& a, const Cursors& from, Index y, Index x, Inputs* in) {
    ROC_DIRECT(ROC_LOAD)
}
