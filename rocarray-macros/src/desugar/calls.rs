//! Calls of functions, methods and closures.
//!
//! rustc resolves each call as it is written. This file only chooses where to look for the twins of
//! the function that rustc finds. With a wrong choice they are missing, or belong to another
//! function, which the describing copy detects.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{ExprPath, Ident, Lit, PathArguments, PathSegment, Type};

use super::expr::bare;
use super::{Desugarer, refuse};
use crate::ast::{Call, Callee, Expr, Method};
use crate::built_in::Associated;
use crate::site::Site;
use crate::twin::RECURSION_CHECK;

const NO_RECURSION: &str =
    "device code cannot recurse; write a loop, with a fixed array for a stack if it needs one";

/// Whether this is how a number's type or `bool` is usually spelled.
pub(super) fn is_primitive(name: &Ident) -> bool {
    crate::built_in::class_of(&name.to_string()).is_some()
}

fn last_name(ty: &Type) -> Option<&Ident> {
    let Type::Path(path) = ty else { return None };
    path.path.segments.last().map(|last| &last.ident)
}

pub(super) fn is_capitalised(name: &Ident) -> bool {
    name.to_string()
        .trim_start_matches("r#")
        .trim_start_matches('_')
        .starts_with(char::is_uppercase)
}

pub(super) fn is_standard_variant(name: &Ident) -> bool {
    name == "Some" || name == "Ok" || name == "Err"
}

impl Desugarer<'_> {
    /// Whether a path seems to name a variant, and not a struct.
    pub(super) fn is_variant(&self, path: &syn::Path) -> bool {
        let mut segments = path.segments.iter().rev();
        let name = &segments.next().expect("a path has a segment").ident;
        let is_standard = is_standard_variant(name) && self.file.declares_module(name).is_none();
        is_standard
            || segments
                .next()
                .map_or_else(|| self.file.declares_variant(name), |owner| self.is_type(owner))
    }

    /// Whether a path in a pattern seems to name a variant, and not a constant.
    pub(super) fn is_unit_variant(&self, path: &syn::Path) -> bool {
        let name = &path.segments.last().expect("a path has a segment").ident;
        let is_camel_case = is_capitalised(name) && name.to_string().contains(char::is_lowercase);
        path.segments.len() > 1
            && is_camel_case
            && self.is_variant(path)
            && !self.file.has("const", name)
            && !self.file.has("as", name)
    }

    /// Devices know a variant by its name, so it cannot have another.
    pub(super) fn check_spelling(&self, path: &syn::Path) -> syn::Result<()> {
        let is_variant =
            |original: &syn::Path| original.is_ident("None") || self.is_variant(original);
        match path.get_ident().filter(|name| self.file.renamed_to(name).iter().any(is_variant)) {
            Some(name) => {
                refuse(name, "an import may have renamed this variant; write `Enum::Variant`")
            }
            None => Ok(()),
        }
    }

    fn is_inherent(&self) -> bool {
        self.surroundings.is_some_and(|outer| outer.is_inherent)
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> syn::Result<Expr> {
        // The library has these as methods only.
        if let (syn::Expr::Path(path), [this, rest @ ..]) =
            (&*call.func, &Vec::from_iter(&call.args)[..])
            && let [owner, name] = &Vec::from_iter(&path.path.segments)[..]
            && is_primitive(&owner.ident)
            && (name.ident == "total_cmp" || name.ident.to_string().contains("_ascii"))
            && self.file.declares_module(&owner.ident).is_none()
        {
            return self.method_call(
                &syn::parse_quote_spanned!(name.ident.span()=> (#this).#name(#(#rest),*)),
            );
        }
        let callee = self.expr(&call.func)?;
        if let Expr::Constant(syn::Expr::Path(path)) = &callee
            && let [.., owner, last] = &Vec::from_iter(&path.path.segments)[..]
            && let Some(advice) = self.advice(&owner.ident, &last.ident, call.args.len())
        {
            return refuse(path, advice);
        }
        let args = self.with_closures(call.args.iter(), None);
        let (args, site) = (self.exprs(args.iter().map(AsRef::as_ref))?, Site::of(call));
        let Expr::Constant(syn::Expr::Path(path)) = callee else {
            return Ok(Expr::Apply(Box::new(callee), args));
        };
        let mut segments = path.path.segments.iter().rev();
        let (last, owner) = (segments.next().expect("a path has a segment"), segments.next());
        let name = &last.ident;
        // A variant has no place for twins, and nor has a struct that is named in these ways.
        let is_struct = || match self.file.declares_module(name) {
            Some(false) => !self.file.may_mark(name),
            _ => is_capitalised(name) && !self.file.defines(name),
        };
        let has_generics = !last.arguments.is_none() && owner.is_none();
        let is_own = |owner: &PathSegment| self.file.declares_module(&owner.ident).is_some();
        let is_function = self.file.defines(name) && (name != "Some" || owner.is_some_and(is_own));
        let is_some = is_standard_variant(name) && !is_function;
        let is_imported =
            owner.is_none() && self.is_variant(&path.path) && !self.file.defines(name);
        let is_reverse = name == "Reverse" && !self.file.defines(name);
        if is_some || is_imported || is_reverse || name == "Self" || (has_generics && is_struct()) {
            if let Some(ty) = self.borrowing(&path.path, &[])? {
                let fields =
                    args.into_iter().enumerate().map(|(position, arg)| (position.into(), arg));
                return Ok(Expr::Struct(path.path, fields.collect(), None, Some(ty)));
            }
            return Ok(Expr::Construct(path, args));
        }
        let on_self = owner.is_some_and(|owner| owner.ident == "Self") && self.is_inherent();
        let is_bare = self.surroundings.is_none() && owner.is_none() && !self.scope.has_item(name);
        if name == self.name && (on_self || is_bare) {
            return refuse(path, NO_RECURSION);
        }
        let callee = if path.qself.is_some() || owner.is_some_and(|owner| self.is_type(owner)) {
            self.associated(&path, name, owner.map(|owner| &owner.ident), args.len())
        } else {
            Callee::Free(self.free(&path, name))
        };
        let is_device_type = |owner: &PathSegment| {
            let name = owner.ident.to_string();
            ["Option", "Ordering", "Range", "Result"].iter().any(|known| name.starts_with(known))
                || is_primitive(&owner.ident)
        };
        if matches!(callee, Callee::Associated)
            && path.qself.is_none()
            && owner.is_some_and(|owner| !is_device_type(owner))
            && !self.type_params.contains(&path.path.segments[0].ident)
            && crate::missing::is_of_std(&path.path)
        {
            let message = "device code does not have this function of the standard library; call it on \
                the host and pass its result";
            return refuse(path, message);
        }
        Ok(Expr::Call(Box::new(Call { path, callee, args, site })))
    }

    /// What to write in place of a function of `std` that is often tried. rustc's own error for it
    /// would only name a missing twin.
    fn advice(&self, owner: &Ident, name: &Ident, arity: usize) -> Option<&'static str> {
        let is_heap =
            owner == "Vec" || owner == "String" || (owner == "Box" && name == "new" && arity == 1);
        (is_heap && self.file.declares_module(owner).is_none()).then_some(super::macros::NO_HEAP)
    }

    /// Whether a path's next to last segment seems to be a type or a trait, and not a module. No
    /// code serves for both. `<T>::f` is always taken for a type's function, and `f` for a free one.
    fn is_type(&self, owner: &PathSegment) -> bool {
        let name = &owner.ident;
        let is_certain = self.type_params.contains(name) || !owner.arguments.is_none();
        let by_custom = || is_capitalised(name) || is_primitive(name);
        is_certain || self.file.declares_module(name).map_or_else(by_custom, |is_module| !is_module)
    }

    fn associated(
        &self,
        path: &ExprPath,
        name: &Ident,
        owner: Option<&Ident>,
        arity: usize,
    ) -> Callee {
        let is_plain = path.qself.is_none() && path.path.segments.len() == 2;
        let own = self.surroundings.and_then(|outer| last_name(outer.self_type.as_ref()?));
        if let Some(owner) = owner.and_then(|owner| if owner == "Self" { own } else { Some(owner) })
            && is_plain
            && self.file.leaves_unmarked(owner, name)
        {
            return Callee::Unmarked;
        }
        let Some(built_in) = Associated::find(name, arity) else { return Callee::Associated };
        if let Some(owner) = owner.filter(|owner| built_in.is_of_trait(owner)) {
            return match self.file.declares_module(owner) {
                None => Callee::BuiltIn(built_in),
                Some(_) if name == "default" => Callee::OrBuiltIn(built_in, quote!(Leaves)),
                Some(_) => Callee::Associated,
            };
        }
        let ty = match (&path.qself, owner) {
            (Some(_), Some(_)) => return Callee::Associated,
            (Some(qself), None) => last_name(&qself.ty),
            (None, owner) => owner,
        };
        let self_type = self.surroundings.and_then(|outer| last_name(outer.self_type.as_ref()?));
        let ty = ty.filter(|ty| *ty != "Self").or(self_type).or(ty);
        let whole = match path.qself.as_ref().map(|qself| &*qself.ty) {
            Some(Type::Path(inner)) => &inner.path,
            _ => &path.path,
        };
        let first = whole.segments.first().map(|first| &first.ident);
        let is_generic = [ty, first].iter().flatten().any(|name| self.type_params.contains(name));
        match ty.filter(|ty| is_primitive(ty) && !is_generic) {
            Some(ty) if built_in.is_inherent(ty) => Callee::BuiltIn(built_in),
            // A device trait's twin and the built-in's would be ambiguous on a number.
            _ if name == "default" || name == "from" => Callee::OrBuiltIn(built_in, quote!(Leaves)),
            Some(_) if self.file.defines(name) => Callee::Associated,
            _ if is_generic => Callee::OrBuiltIn(built_in, quote!(DeviceValue)),
            _ => Callee::OrBuiltIn(built_in, quote!(Library)),
        }
    }

    /// The value whose methods are the twins of the free function at `path`.
    ///
    /// `#[roc_device] fn f` also defines a type `f`, which every import of `f` brings along.
    fn free(&mut self, path: &ExprPath, name: &Ident) -> TokenStream {
        let (mut bare, span) = (path.path.clone(), name.span());
        bare.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
        let owner = bare.segments.iter().nth_back(1).map(|owner| owner.ident.to_string());
        let built_in = crate::built_in::free_function(owner.as_deref(), name);
        let may_be_struct = is_capitalised(name) || self.file.declares_module(name) == Some(false);
        // rustc refuses to import a name from a macro's output that hides another. So only a name
        // that may have no type is imported, for the sake of `std`'s functions and of the error.
        let has_type = match built_in {
            Some(_) => {
                let is_std =
                    owner.is_some_and(|owner| ["array", "cmp", "iter", "mem"].contains(&&*owner));
                !is_std
                    && !self.file.imports_from_std(name)
                    && self.file.defines(name)
                    && self.file.may_mark(name)
            }
            None => {
                self.file.may_mark(name)
                    || self.scope.has_item(name)
                    || may_be_struct
                    || crate::built_in::is_in_prelude(name)
            }
        };
        let item = |item: &str| {
            let (item, callee) = (Ident::new(item, span), Ident::new("__RocCallee", span));
            if has_type {
                return quote!(#bare::#item);
            }
            // If the import brings no type, the name falls to the outer alias.
            let fallback = built_in.clone().unwrap_or_else(|| crate::missing::function(&bare));
            quote_spanned!(span=> ({
                type #callee = __p::#fallback;
                { use #bare as #callee; #callee::#item }
            }))
        };
        let (check, holder) = (item(RECURSION_CHECK), item("marked_roc_device"));
        // A tuple struct cannot recurse, and a generic one has no constants without its arguments.
        if !may_be_struct || self.file.defines(name) {
            self.recursion_checks.extend(quote!(#check;));
        }
        quote_spanned!(span=> #holder())
    }

    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> syn::Result<Expr> {
        let (mut receiver, name) = (self.expr(&call.receiver)?, call.method.clone());
        // Only a user's `IndexMut` depends on this guess, and lowering checks it.
        if self.file.always_mutates(&name).unwrap_or_else(|| crate::built_in::mutates(&name)) {
            receiver.make_mutable();
        }
        let on_self =
            matches!(&*call.receiver, syn::Expr::Path(path) if path.path.is_ident("self"));
        if on_self && name == *self.name && self.is_inherent() {
            return refuse(name, NO_RECURSION);
        }
        if name == "into_iter" && call.args.is_empty() {
            return Ok(Expr::Iterate(Box::new(receiver), name.span()));
        }
        let args = self.with_closures(call.args.iter(), Some(&name));
        let args = args.iter().map(|arg| match bare(arg) {
            syn::Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => {
                Ok(Expr::Text(text.clone()))
            }
            _ => self.expr(arg),
        });
        let (args, generics) = (args.collect::<syn::Result<_>>()?, call.turbofish.clone());
        Ok(Expr::Method(Box::new(Method { receiver, name, generics, args, site: Site::of(call) })))
    }
}
