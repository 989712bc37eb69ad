//! The macros behind rocarray kernels. Use them through the `rocarray` crate.

mod cpu;
mod derive;
mod describe;
mod entry;
mod syntax;

use proc_macro::TokenStream;

/// Lets a struct, or an enum without fields, be used in kernels.
#[proc_macro_derive(DeviceStruct)]
pub fn derive_device_struct(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input);
    derive::device_struct(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a function a kernel: calling it gives a launch, which runs its body on a device.
#[proc_macro_attribute]
pub fn roc_kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    entry::kernel::expand(arguments.into(), syn::parse_macro_input!(item)).into()
}

/// Lets kernels call a function, or the methods of an `impl` block. The host still can.
#[proc_macro_attribute]
pub fn roc_device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    entry::device::expand(arguments.into(), &syn::parse_macro_input!(item)).into()
}

/// Makes a closure without captures a function of elements, which runs on any device.
#[proc_macro]
pub fn roc_fn(closure: TokenStream) -> TokenStream {
    let function = entry::element::expand(&syn::parse_macro_input!(closure));
    function.unwrap_or_else(syn::Error::into_compile_error).into()
}
