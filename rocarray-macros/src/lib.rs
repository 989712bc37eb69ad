//! The macros behind rocarray kernels. Use them through the `rocarray` crate.

mod cpu;
mod derive;
mod describe;
mod syntax;

use proc_macro::TokenStream;

/// Lets a struct, or an enum without fields, be used in kernels.
#[proc_macro_derive(DeviceStruct)]
pub fn derive_device_struct(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input);
    derive::device_struct(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}
