//! `#[roc_device]` on a module, which passes it on to the items inside, and `#[roc_device(skip)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Attribute, ImplItem, Item, ItemImpl, ItemMod, parse_quote};

use super::file::File;
use crate::root::private;

/// Traits of the standard library and of common crates that only the host can use.
const HOST_TRAITS: &str = "AsMut AsRef Binary Borrow BorrowMut Copy Debug Deref DerefMut Deserialize \
    Display DoubleEndedIterator Drop Eq Error ExactSizeIterator Extend FromIterator FromStr \
    FusedIterator Future Hash Hasher IntoIterator LowerExp LowerHex Octal Pod Pointer Product Read \
    Send Serialize Sum Sync Termination ToString TryFrom TryInto Unpin UpperExp UpperHex Write Zeroable";

/// Whether these attributes have this word in one whose own name is among `names`.
fn mention(attributes: &[Attribute], names: &[&str], word: &str) -> bool {
    let is_named = |one: &&Attribute| {
        one.path().segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
    };
    attributes.iter().filter(is_named).any(|attribute| {
        let text = attribute.meta.to_token_stream().to_string();
        text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '"').any(|own| own == word)
    })
}

/// Whether an item says itself what it is, or exists only in tests.
fn is_settled(attributes: &[Attribute]) -> bool {
    let needs_tests = |attribute: &Attribute| {
        let text: String =
            attribute.meta.to_token_stream().to_string().split_whitespace().collect();
        let terms = text.strip_prefix("cfg(all(").map(|terms| terms.trim_end_matches(')'));
        text == "cfg(test)"
            || terms.is_some_and(|terms| terms.split(',').any(|term| term == "test"))
    };
    let has = |name| mention(attributes, &[name, "cfg_attr"], name);
    has("roc_device")
        || has("roc_kernel")
        || mention(attributes, &["test"], "test")
        || attributes.iter().any(needs_tests)
}

/// The names that a module imports, and the modules from which it imports all.
#[derive(Default)]
struct Imports(Vec<String>);

impl Visit<'_> for Imports {
    fn visit_use_name(&mut self, name: &syn::UseName) {
        self.0.push(name.ident.to_string());
    }

    fn visit_use_path(&mut self, path: &syn::UsePath) {
        match &*path.tree {
            syn::UseTree::Glob(_) => self.0.push(format!("{}::*", path.ident)),
            tree => self.visit_use_tree(tree),
        }
    }
}

/// Makes the attribute's path mean inside the module what it means outside.
fn import(items: &[Item]) -> Option<Item> {
    let mut imports = Imports::default();
    for item in items {
        if let Item::Use(import) = item {
            imports.visit_item_use(import);
        }
    }
    let has = |name: &str| imports.0.iter().any(|own| own == name);
    let path = match File::read().may_name_rocarray() {
        _ if private().to_string() != "roc_device" || has("roc_device") => return None,
        true => quote!(::rocarray::roc_device),
        false if has("prelude::*") => return None,
        // This cannot reach what a function imports, so it is the last choice.
        false => quote!(super::roc_device),
    };
    Some(parse_quote!(#[allow(unused_imports)] use #path;))
}

pub fn mark_items(mut module: ItemMod) -> syn::Result<TokenStream> {
    let Some((_, items)) = &mut module.content else {
        let message = "`#[roc_device]` needs the module's items between its braces";
        return Err(syn::Error::new_spanned(module, message));
    };
    let traits = items.iter().filter_map(|item| match item {
        Item::Trait(own) => Some((own.ident.clone(), mention(&own.attrs, &["roc_device"], "skip"))),
        _ => None,
    });
    let traits: Vec<_> = traits.collect();
    let is_for_host = |block: &ItemImpl| {
        let name = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
        name.is_some_and(|name| match traits.iter().find(|own| own.0 == name.ident) {
            Some(&(_, is_skipped)) => is_skipped,
            None => HOST_TRAITS.split(' ').any(|known| name.ident == known),
        })
    };
    let private = private();
    for item in &mut *items {
        let attributes = match item {
            Item::Fn(own) => &mut own.attrs,
            Item::Trait(own) => &mut own.attrs,
            Item::Impl(own) if !is_for_host(own) => &mut own.attrs,
            Item::Mod(own) if own.content.is_some() => &mut own.attrs,
            Item::Macro(own) if own.ident.is_some() => &mut own.attrs,
            Item::Struct(syn::ItemStruct { attrs, .. })
            | Item::Enum(syn::ItemEnum { attrs, .. })
                if mention(attrs, &["derive"], "DeviceStruct") =>
            {
                attrs
            }
            _ => continue,
        };
        if !is_settled(attributes) {
            attributes.insert(0, parse_quote!(#[#private::roc_device]));
        }
    }
    items.extend(import(items));
    Ok(module.into_token_stream())
}

/// Moves the methods under `#[roc_device(skip)]` out of an `impl` without a trait, into another.
pub fn take_skipped(block: &mut ItemImpl) -> Option<ItemImpl> {
    let is_skipped = |item: &mut ImplItem| matches!(item, ImplItem::Fn(own) if mention(&own.attrs, &["roc_device"], "skip"));
    let items: Vec<_> =
        block.items.extract_if(.., |item| block.trait_.is_none() && is_skipped(item)).collect();
    (!items.is_empty()).then(|| ItemImpl { items, ..block.clone() })
}
