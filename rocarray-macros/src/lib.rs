//! The macros behind rocarray kernels. Use them through the `rocarray` crate.

mod cpu;
mod derive;
mod describe;
mod entry;
mod operations;
mod syntax;

use proc_macro::TokenStream;
use syn::visit_mut::VisitMut;

use syntax::Ungroup;

/// Lets a struct, or an enum without fields, be used in kernels.
#[proc_macro_derive(DeviceStruct)]
pub fn derive_device_struct(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input);
    derive::device_struct(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a function a kernel: calling it gives a launch, which runs its body on a device.
#[proc_macro_attribute]
pub fn roc_kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    device_code(item, Ungroup::visit_item_fn_mut, |item| {
        entry::kernel::expand(arguments.into(), item)
    })
}

/// Lets kernels call a function, or the methods of an `impl` block. The host still can.
#[proc_macro_attribute]
pub fn roc_device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    device_code(item, Ungroup::visit_item_mut, |item| {
        entry::device::expand(arguments.into(), &item)
    })
}

/// Makes a closure without captures a function of elements, which runs on any device.
#[proc_macro]
pub fn roc_fn(closure: TokenStream) -> TokenStream {
    device_code(closure, Ungroup::visit_expr_closure_mut, |closure| {
        entry::element::expand(&closure).unwrap_or_else(syn::Error::into_compile_error)
    })
}

/// Passes the table of operations to a `macro_rules!` macro. It is for `rocarray`'s own use.
///
/// `operations!(callback)` passes every row as the table has it. `operations!(callback, a, b)`
/// passes `Variant name (a's value) (b's value)` for each row that has column `a`, and fails if
/// such a row lacks `b`. A row's `kind` counts as a column there.
#[doc(hidden)]
#[proc_macro]
pub fn operations(input: TokenStream) -> TokenStream {
    operations::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn device_code<T: syn::parse::Parse>(
    input: TokenStream,
    ungroup: fn(&mut Ungroup, &mut T),
    expand: impl FnOnce(T) -> proc_macro2::TokenStream,
) -> TokenStream {
    let has_hints = input.to_string().contains("unroll");
    let mut parsed = syn::parse_macro_input!(input as T);
    ungroup(&mut Ungroup, &mut parsed);
    let expansion = expand(parsed);
    if has_hints { syntax::without_unroll_hints(expansion) } else { expansion }.into()
}
