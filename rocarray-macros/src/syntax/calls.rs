//! Tells the kinds of call apart. A macro sees no types, so this goes by Rust's naming rules.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ExprPath, Ident, PathArguments};

use super::{MethodKind, classify_method};
use crate::operations::find;

/// What a call through a path that is not a local variable refers to.
pub enum Callee {
    /// `Some(..)`.
    Some,
    /// A tuple struct's constructor.
    Constructor,
    /// A free `#[roc_device]` function or an intrinsic: see [`import_callee`].
    Function,
    /// An associated function of a `#[roc_device] impl`.
    Associated,
    /// A built-in without arguments, such as `T::zero()`, which the host evaluates.
    Constant,
    /// A pure or faulting function of numbers by its method name, such as `f32::max(a, b)`,
    /// `cmp::min`, `Complex::new` or `T::from`.
    Numeric(String),
    /// `mem::swap`.
    Swap,
}

const BUILT_IN_TYPES: &[&str] = &[
    "bool",
    "i8",
    "i16",
    "i32",
    "i64",
    "isize",
    "u8",
    "u16",
    "u32",
    "u64",
    "usize",
    "f16",
    "bf16",
    "f32",
    "f64",
    "Complex",
    "Complex32",
    "Complex64",
    "Float",
    "Zero",
    "One",
    "Ord",
    "NumCast",
];

/// How the prelude's device functions begin, apart from those in the table of operations. A user
/// may define one of the same name, and rustc refuses to import a name from a macro that shadows
/// one from a glob.
const PRELUDE_PREFIXES: &str = "atomic_ barrier fence_ global_ group_ lane_id load_wide local_id \
    shared store_wide wave_";

/// Whether a name is that of a constant, a type or a variant, and not of a variable or function.
pub fn names_constant(name: &Ident) -> bool {
    let name = name.to_string();
    name.trim_start_matches("r#").trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether this names a built-in type, or one of the traits of such types.
pub fn is_built_in_type(name: &Ident) -> bool {
    BUILT_IN_TYPES.iter().any(|known| name == known)
}

/// Classifies `path(args)`. `type_params` are the generic type parameters in scope.
pub fn classify_call(path: &ExprPath, args: usize, type_params: &[Ident]) -> syn::Result<Callee> {
    let mut segments = path.path.segments.iter().rev().map(|segment| &segment.ident);
    let last = segments.next().ok_or_else(|| syn::Error::new(path.span(), "empty path"))?;
    let owner = segments.next();
    let (name, owner_name) = (last.to_string(), owner.map(Ident::to_string).unwrap_or_default());
    let refuse = |message: &str| Err(syn::Error::new_spanned(path, message));
    match (owner_name.as_str(), name.as_str()) {
        (_, "Some") => return Ok(Callee::Some),
        (_, "Ok" | "Err") => {
            return refuse("`Result` is not available in device code; return an `Option`");
        }
        ("Vec" | "Box" | "String" | "Rc" | "Arc" | "HashMap" | "BTreeMap" | "VecDeque", _) => {
            return refuse(super::macros::NO_HEAP);
        }
        ("mem", "swap") => return Ok(Callee::Swap),
        ("cmp", "min" | "max") => return Ok(Callee::Numeric(name)),
        (_, "size_of" | "align_of" | "default") if args == 0 => return Ok(Callee::Constant),
        _ => {}
    }
    let is_generic = owner.is_some_and(|owner| type_params.contains(owner));
    let built_in = path.qself.is_some() || owner.is_some_and(is_built_in_type) || is_generic;
    if built_in && args == 0 {
        Ok(Callee::Constant)
    } else if built_in || (owner.is_some_and(names_constant) && name.starts_with("from_bits")) {
        let numeric = find(&name).is_some_and(|row| row.kind == "associated")
            || matches!(classify_method(last), Ok(MethodKind::Numeric));
        if numeric {
            Ok(Callee::Numeric(name))
        } else if is_generic && !name.starts_with("from") {
            Ok(Callee::Associated)
        } else {
            refuse(&format!("`{name}` is not available in device code; convert with `as`"))
        }
    } else if names_constant(last) {
        Ok(Callee::Constructor)
    } else if owner.is_some_and(names_constant) {
        Ok(Callee::Associated)
    } else {
        Ok(Callee::Function)
    }
}

/// What stands before the arguments in a call of the hidden `twin` of the free function at `path`.
///
/// The twin is a method. A block that yielded a function would hide its bounds from closures among
/// the arguments.
pub fn import_callee(path: &ExprPath, twin: &str) -> TokenStream {
    let last = path.path.segments.last();
    let twin = Ident::new(twin, last.map_or_else(|| path.span(), |last| last.ident.span()));
    let (holder, generics) = (with_holder(path, "__roc_holder"), last.map(|last| &last.arguments));
    quote_spanned!(twin.span()=> #holder().#twin #generics)
}

/// An item of the type that holds the twins of the function at `path`.
///
/// `#[roc_device] fn f` also defines a type `f`. Importing `f` brings that type if there is one. If
/// not, the name falls to the outer alias, whose use is an error that tells the author to mark the
/// function.
pub fn with_holder(path: &ExprPath, item: &str) -> TokenStream {
    let (private, mut bare, mut span) = (super::private(), path.path.clone(), path.span());
    if let Some(last) = bare.segments.last_mut() {
        (last.arguments, span) = (PathArguments::None, last.ident.span());
    }
    let item = Ident::new(item, span);
    let name = bare.get_ident().map(Ident::to_string).unwrap_or_default();
    let is_math = find(&name).is_some_and(|row| row.kind == "free");
    if is_math || PRELUDE_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix)) {
        return quote!(#bare::#item);
    }
    let callee = quote_spanned!(span=> __RocCallee);
    quote_spanned!(span=> ({
        type #callee = #private::Unmarked<()>;
        {
            use #bare as #callee;
            #callee::#item
        }
    }))
}
