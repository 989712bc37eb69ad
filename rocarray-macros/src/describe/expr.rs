//! Operators, places and literals.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Lit, UnOp};

use super::pattern::member_name;
use super::{Builder, Piece, optional, optional_node, refuse, self_name, types, unzip};
use crate::syntax::{is_literal, names_constant, site};

/// The tree's name for an operator, and whether it assigns.
fn operator(op: BinOp) -> Option<(TokenStream, bool)> {
    macro_rules! table {
        ($($name:ident $($assign:ident)?),*) => {
            match op {
                $(BinOp::$name(_) => Some((quote!(__p::BinOp::$name), false)),
                $(BinOp::$assign(_) => Some((quote!(__p::BinOp::$name), true)),)?)*
                _ => None,
            }
        };
    }
    table!(
        Add AddAssign, Sub SubAssign, Mul MulAssign, Div DivAssign, Rem RemAssign,
        BitAnd BitAndAssign, BitOr BitOrAssign, BitXor BitXorAssign, Shl ShlAssign, Shr ShrAssign,
        Eq, Ne, Lt, Le, Gt, Ge
    )
}

impl Builder<'_> {
    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> syn::Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        Ok(unzip(exprs.into_iter().map(|expr| self.expr(expr)).collect::<syn::Result<_>>()?))
    }

    pub(super) fn expr(&mut self, expr: &Expr) -> syn::Result<Piece> {
        match expr {
            Expr::Lit(literal) => match literal.lit {
                Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_) => {
                    Ok(self.constant(expr).1)
                }
                _ => refuse(expr, "device code has no text; use `u8` or `u32`"),
            },
            Expr::Const(_) => Ok(self.constant(expr).1),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Path(path) => self.path(path),
            Expr::Paren(inner) => self.expr(&inner.expr),
            Expr::Group(inner) => self.expr(&inner.expr),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => {
                let Piece { tree: place_tree, probed: place } = self.assignee(&assign.left)?;
                let (Piece { tree, probed }, equals) = (self.expr(&assign.right)?, assign.eq_token);
                Ok(Piece::new(
                    quote!(__p::Expr::Assign(&#place_tree, &#tree)),
                    quote!((#place #equals #probed)),
                ))
            }
            Expr::Reference(borrow) => {
                let Piece { tree, probed } = self.expr(&borrow.expr)?;
                let (and, mutable) = (borrow.and_token, borrow.mutability);
                let changes = mutable.is_some();
                Ok(Piece::new(
                    quote!(__p::Expr::Borrow(&#tree, #changes)),
                    quote!((#and #mutable (#probed))),
                ))
            }
            Expr::Field(field) => {
                let (Piece { tree, probed }, member) = (self.expr(&field.base)?, &field.member);
                let name = member_name(member);
                Ok(Piece::new(quote!(__p::Expr::Field(&#tree, #name)), quote!((#probed).#member)))
            }
            Expr::Index(index) => {
                let Piece { tree: base_tree, probed: base } = self.expr(&index.expr)?;
                let (Piece { tree, probed }, site) = (self.expr(&index.index)?, site(index));
                Ok(Piece::new(
                    quote!(__p::Expr::Index(&#base_tree, &#tree, #site)),
                    quote!((#base)[#probed]),
                ))
            }
            Expr::Range(range) => self.range(range),
            Expr::Tuple(tuple) => {
                let (trees, parts) = self.exprs(&tuple.elems)?;
                Ok(Piece::new(quote!(__p::Expr::Tuple(&[#(#trees),*])), quote!((#(#parts,)*))))
            }
            Expr::Array(array) => {
                let (trees, parts) = self.exprs(&array.elems)?;
                let (slot, probe) = self.probe(array.span());
                Ok(Piece::new(
                    quote!(__p::Expr::Array(&[#(#trees),*], #slot)),
                    quote!(#probe.see([#(#parts),*])),
                ))
            }
            Expr::Repeat(repeat) => {
                let (Piece { tree, probed }, len) = (self.expr(&repeat.expr)?, &repeat.len);
                let (slot, probe) = self.probe(repeat.span());
                Ok(Piece::new(
                    quote!(__p::Expr::Repeat(&#tree, #slot)),
                    quote!(#probe.see([#probed; #len])),
                ))
            }
            Expr::Struct(record) => self.record(record),
            Expr::Try(attempt) => {
                let Piece { tree, probed } = self.expr(&attempt.expr)?;
                Ok(Piece::new(quote!(__p::Expr::Try(&#tree)), quote!((#probed)?)))
            }
            Expr::Block(block) => self.labelled_block(block),
            Expr::Unsafe(block) => {
                let (Piece { tree, probed }, keyword) =
                    (self.block(&block.block)?, block.unsafe_token);
                Ok(Piece::new(tree, quote!((#keyword #probed))))
            }
            Expr::If(branch) => self.branch(branch),
            Expr::Match(arms) => self.match_arms(arms),
            Expr::Loop(body) => self.endless_loop(body),
            Expr::While(body) => self.while_loop(body),
            Expr::ForLoop(body) => self.for_loop(body),
            Expr::Break(jump) => {
                let (label, name) =
                    (self.jump_target(expr, jump.label.as_ref(), false)?, &jump.label);
                self.jump(label, quote!(break #name), jump.expr.as_deref())
            }
            Expr::Continue(jump) => {
                self.jump(self.jump_target(expr, jump.label.as_ref(), true)?, quote!(#jump), None)
            }
            Expr::Return(jump) => self.jump(0, quote!(return), jump.expr.as_deref()),
            Expr::Closure(closure) if closure.asyncness.is_none() => self.closure(closure),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Async(_) | Expr::Await(_) | Expr::Closure(_) => {
                refuse(expr, "device code cannot be `async`; launches are asynchronous already")
            }
            Expr::RawAddr(_) => refuse(expr, "device code has no raw pointers; borrow with `&`"),
            _ => refuse(expr, "this expression is not available in device code"),
        }
    }

    fn jump(
        &mut self,
        label: usize,
        keyword: TokenStream,
        value: Option<&Expr>,
    ) -> syn::Result<Piece> {
        let value = value.map(|value| self.expr(value)).transpose()?;
        let tree = optional_node(value.as_ref());
        let value = value.map(|Piece { probed, .. }| quote!((#probed)));
        Ok(Piece::new(quote!(__p::Expr::Break(#label, #tree)), quote!((#keyword #value))))
    }

    fn path(&mut self, path: &syn::ExprPath) -> syn::Result<Piece> {
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        if let Some((name, variable)) = name.and_then(|name| Some((name, self.lookup(name)?))) {
            let number = variable.number;
            let name = if name == "self" { self_name(name.span()) } else { name.clone() };
            return Ok(Piece::new(quote!(__p::Expr::Local(#number)), quote!(#name)));
        }
        match path.path.segments.last() {
            Some(last) if last.ident == "None" => {
                let (slot, probe) = self.probe(path.span());
                Ok(Piece::new(quote!(__p::Expr::None(#slot)), quote!(#probe.see(#path))))
            }
            Some(last) if name.is_none() && !names_constant(&last.ident) => refuse(
                path,
                "a function is not a value in device code; pass a closure such as `|a, b| f(a, b)`",
            ),
            _ => Ok(self.constant(path).1),
        }
    }

    /// The left side of `=`, which may be a tuple of places.
    fn assignee(&mut self, place: &Expr) -> syn::Result<Piece> {
        let mut parts = |parts: &syn::punctuated::Punctuated<Expr, _>| {
            let parts = parts.iter().map(|part| self.assignee(part));
            let (trees, parts) = unzip(parts.collect::<syn::Result<_>>()?);
            Ok::<_, syn::Error>((quote!(__p::Expr::Tuple(&[#(#trees),*])), quote!(#(#parts,)*)))
        };
        match place {
            Expr::Infer(_) => Ok(Piece::new(quote!(__p::Expr::Tuple(&[])), quote!(_))),
            Expr::Tuple(tuple) => {
                parts(&tuple.elems).map(|(tree, all)| Piece::new(tree, quote!((#all))))
            }
            Expr::Array(array) => {
                parts(&array.elems).map(|(tree, all)| Piece::new(tree, quote!([#all])))
            }
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => refuse(
                place,
                "device code assigns to places and tuples of them; destructure with `let`",
            ),
            _ => self.expr(place),
        }
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> syn::Result<Piece> {
        types::check_type(&cast.ty)?;
        if is_literal(&cast.expr) && !matches!(*cast.ty, syn::Type::Infer(_)) {
            // The cast decides the literal's type, so the two must stay together.
            return Ok(self.constant(cast).1);
        }
        let (Piece { tree, probed }, ty) = (self.expr(&cast.expr)?, &cast.ty);
        let ((slot, probe), keyword) = (self.probe(ty.span()), cast.as_token);
        Ok(Piece::new(
            quote!(__p::Expr::Cast(&#tree, #slot)),
            quote!(#probe.see((#probed) #keyword #ty)),
        ))
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> syn::Result<Piece> {
        let op = unary.op;
        if matches!(op, UnOp::Neg(_)) && is_literal(&unary.expr) {
            return Ok(self.constant(unary).1);
        }
        let (Piece { tree, probed }, site) = (self.expr(&unary.expr)?, site(unary));
        let tree = match op {
            UnOp::Deref(_) => quote!(__p::Expr::Deref(&#tree)),
            UnOp::Not(_) => quote!(__p::Expr::Not(&#tree)),
            _ => quote!(__p::Expr::Negate(&#tree, #site)),
        };
        Ok(Piece::new(tree, quote!((#op (#probed)))))
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> syn::Result<Piece> {
        let Piece { tree: left_tree, probed: left } = self.expr(&binary.left)?;
        let Piece { tree: right_tree, probed: right } = self.expr(&binary.right)?;
        let (token, site) = (binary.op, site(binary));
        let mut probed = quote!(((#left) #token (#right)));
        let tree = match operator(token) {
            Some((op, false)) => quote!(__p::Expr::Binary(#op, &#left_tree, &#right_tree, #site)),
            Some((op, true)) => {
                let order = optional((!self.type_params.is_empty()).then(|| {
                    let (slot, probe) = self.probe(token.span());
                    probed =
                        quote!(({ #probed; #probe.see((&__p::Order::of(&#left)).primitive()); }));
                    slot
                }));
                quote!(__p::Expr::Compound {
                    op: #op, place: &#left_tree, value: &#right_tree, order: #order, site: #site
                })
            }
            None if matches!(token, BinOp::And(_)) => {
                quote!(__p::Expr::And(&#left_tree, &#right_tree))
            }
            None => quote!(__p::Expr::Or(&#left_tree, &#right_tree)),
        };
        Ok(Piece::new(tree, probed))
    }

    fn range(&mut self, range: &syn::ExprRange) -> syn::Result<Piece> {
        let start = range.start.as_deref().map(|start| self.expr(start)).transpose()?;
        let end = range.end.as_deref().map(|end| self.expr(end)).transpose()?;
        let (start_tree, end_tree) = (optional_node(start.as_ref()), optional_node(end.as_ref()));
        let [start, end] =
            [start, end].map(|bound| bound.map(|Piece { probed, .. }| quote!((#probed))));
        let (limits, inclusive) =
            (range.limits, matches!(range.limits, syn::RangeLimits::Closed(_)));
        Ok(Piece::new(
            quote!(__p::Expr::Range { start: #start_tree, end: #end_tree, inclusive: #inclusive }),
            quote!((#start #limits #end)),
        ))
    }

    fn record(&mut self, record: &syn::ExprStruct) -> syn::Result<Piece> {
        let (trees, values) = self.exprs(record.fields.iter().map(|field| &field.expr))?;
        let members: Vec<_> = record.fields.iter().map(|field| &field.member).collect();
        let names = members.iter().map(|member| member_name(member));
        let rest = record.rest.as_deref().map(|rest| self.expr(rest)).transpose()?;
        let rest_tree = optional_node(rest.as_ref());
        let rest = rest.map(|Piece { probed, .. }| quote!(..#probed));
        let (path, (slot, probe)) = (record.path.to_token_stream(), self.probe(record.path.span()));
        Ok(Piece::new(
            quote!(__p::Expr::Struct { ty: #slot, fields: &[#((#names, #trees)),*], rest: #rest_tree }),
            quote!(#probe.see(#path { #(#members: #values,)* #rest })),
        ))
    }
}
