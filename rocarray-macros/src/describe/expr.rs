//! Operators, places and literals.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Member, RangeLimits, UnOp};

use super::pattern::{last_name, member_name};
use super::{Describer, Piece, optional, optional_node, unzip};
use crate::ast::{Expr, Hint, Indexing};
use crate::site::Site;

/// The tree's name for an operator, or for the one that it assigns with.
pub fn operator(op: BinOp) -> Option<&'static str> {
    macro_rules! table {
        ($($name:ident $($assign:ident)?),*) => {
            match op {
                $(BinOp::$name(_) $(| BinOp::$assign(_))? => Some(stringify!($name)),)*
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

impl Describer<'_> {
    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> (Vec<TokenStream>, Vec<TokenStream>) {
        unzip(exprs.into_iter().map(|expr| self.expr(expr)).collect::<Vec<_>>())
    }

    pub(super) fn optional(&mut self, expr: Option<&Expr>) -> Option<Piece> {
        expr.map(|expr| self.expr(expr))
    }

    // Each arm is one call, which keeps this frame small: it recurs as deeply as the code nests.
    pub(super) fn expr(&mut self, expr: &Expr) -> Piece {
        match expr {
            Expr::Binary(op, left, right, site, hint) => {
                self.binary(*op, [left, right], site, hint.is_open())
            }
            Expr::Compare(op, left, right, site, _) => self.binary(*op, [left, right], site, false),
            Expr::Index(base, index, site, indexing) => self.index([base, index], site, *indexing),
            Expr::Block(block) => self.block(block),
            Expr::If(test, then, otherwise, span) => {
                self.branch(test, then, otherwise.as_deref(), *span)
            }
            Expr::Match(value, arms, span) => self.match_arms(value, arms, *span),
            Expr::Labelled(label, body) => self.labelled(label, body, false),
            Expr::Loop(label, body) => self.labelled(label, body, true),
            Expr::For(each) => self.for_loop(each),
            Expr::Closure(closure) => self.closure(closure).0,
            Expr::Call(call) => self.call(call),
            Expr::Method(call) => self.method(call),
            Expr::Panic(message) => self.message(message, true),
            Expr::Print(message) => self.message(message, false),
            Expr::Compound(op, place, value, site, hint) => {
                self.compound(*op, [place, value], site, *hint)
            }
            Expr::Array(..) | Expr::Repeat(..) | Expr::Struct(..) | Expr::Construct(..) => {
                self.aggregate(expr)
            }
            _ => self.simple(expr),
        }
    }

    fn simple(&mut self, expr: &Expr) -> Piece {
        let (tree, probed) = match expr {
            Expr::Literal(value) | Expr::Constant(value) => {
                let (slot, name) = self.constant(value);
                (quote!(Constant(#slot)), quote!(#name))
            }
            Expr::Local(variable, span) => {
                let name = self.variables[*variable].at(*span);
                (quote!(Local(#variable)), quote!(#name))
            }
            Expr::Unary(op, operand, site, hint) => {
                let Piece { tree, probed } = self.expr(operand);
                let (node, kind) = if let UnOp::Not(_) = op {
                    (quote!(Not), "Not")
                } else {
                    (quote!(Negate), "Neg")
                };
                let (mut sides, span) = ([probed], site.span);
                let slot = optional(hint.is_open().then(|| self.overload(kind, &mut sides, span)));
                (quote!(#node(&#tree, #site, #slot)), quote!((#op #(#sides)*)))
            }
            Expr::Try(value, site) => {
                let Piece { tree, probed } = self.expr(value);
                (quote!(Try(&#tree, #site)), quote_spanned!(site.span=> (#probed?)))
            }
            Expr::Deref(reference, site) => {
                let Piece { tree, probed } = self.expr(reference);
                (quote!(Deref(&#tree)), quote_spanned!(site.span=> (*#probed)))
            }
            Expr::Borrow(target, mutable, span) => {
                let (Piece { tree, probed }, keyword) =
                    (self.expr(target), mutable.then(|| quote!(mut)));
                (quote!(Borrow(&#tree, #mutable)), quote_spanned!(*span=> (&#keyword #probed)))
            }
            Expr::Assign(place, value, site) => {
                let (trees, sides) = self.exprs([&**place, value]);
                (quote!(Assign(#(&#trees),*)), quote_spanned!(site.span=> (#(#sides)=*)))
            }
            Expr::Cast(operand, ty) => {
                let (Piece { tree, probed }, (slot, probe)) =
                    (self.expr(operand), self.type_slot(ty.span()));
                (quote!(Cast(&#tree, #slot)), quote!(#probe.see(#probed as #ty)))
            }
            Expr::Field(base, member, _) => {
                let (Piece { tree, probed }, name) = (self.expr(base), member_name(member));
                (quote!(Field(&#tree, #name)), quote!((#probed.#member)))
            }
            Expr::Range(start, limits, end) => {
                let bounds = [start, end].map(|bound| self.optional(bound.as_deref()));
                let [start, end] = bounds.each_ref().map(|bound| optional_node(bound.as_ref()));
                let inclusive = matches!(limits, RangeLimits::Closed(_));
                let tree = quote!(Range { start: #start, end: #end, inclusive: #inclusive });
                let [start, end] = bounds.map(|bound| bound.map(|bound| bound.probed));
                (tree, quote!((#start #limits #end)))
            }
            Expr::Iterate(source, span) => {
                let Piece { tree, probed } = self.expr(source);
                let probed = quote_spanned!(*span=> ::core::iter::IntoIterator::into_iter(#probed));
                (quote!(Iterate(&#tree)), probed)
            }
            Expr::Tuple(parts) => {
                let (trees, parts) = self.exprs(parts);
                (quote!(Tuple(&[#(#trees),*])), quote!((#(#parts,)*)))
            }
            Expr::Break(label, value) => {
                let (number, name, value) =
                    (label.number, label.lifetime(), self.optional(value.as_deref()));
                let (tree, value) =
                    (optional_node(value.as_ref()), value.map(|value| value.probed));
                (quote!(Break(#number, #tree)), quote!((break #name #value)))
            }
            Expr::Return(value) => {
                let value = self.optional(value.as_deref());
                let (tree, value) =
                    (optional_node(value.as_ref()), value.map(|value| value.probed));
                (quote!(Break(0, #tree)), quote!((return #value)))
            }
            Expr::Apply(closure, args) => {
                let (Piece { tree, probed }, (trees, args)) =
                    (self.expr(closure), self.exprs(args));
                (quote!(Apply(&#tree, &[#(#trees),*])), quote!(#probed(#(#args),*)))
            }
            Expr::Text(text) => (quote!(Text(#text)), quote!(#text)),
            _ => unreachable!("`expr` and `condition` take the other kinds"),
        };
        Piece::new(quote!(__p::Expr::#tree), probed)
    }

    fn aggregate(&mut self, expr: &Expr) -> Piece {
        let record = |names: Vec<String>, trees: Vec<TokenStream>, rest| quote!(fields: &[#((#names, #trees)),*], rest: #rest);
        match expr {
            Expr::Array(parts, span) => {
                let ((trees, parts), (slot, probe)) = (self.exprs(parts), self.type_slot(*span));
                Piece::new(
                    quote!(__p::Expr::Array(&[#(#trees),*], #slot)),
                    quote!(#probe.see([#(#parts),*])),
                )
            }
            Expr::Repeat(part, len, span) => {
                let (Piece { tree, probed }, (slot, probe)) =
                    (self.expr(part), self.type_slot(*span));
                Piece::new(
                    quote!(__p::Expr::Repeat(&#tree, #slot)),
                    quote!(#probe.see([#probed; #len])),
                )
            }
            Expr::Struct(path, fields, rest, _) => {
                let name = last_name(path);
                let (trees, values) = self.exprs(fields.iter().map(|(_, value)| value));
                let members: Vec<&Member> = fields.iter().map(|(member, _)| member).collect();
                let (rest, (slot, probe)) =
                    (self.optional(rest.as_deref()), self.type_slot(path.span()));
                let names = members.iter().map(|member| member_name(member)).collect();
                let tree = record(names, trees, optional_node(rest.as_ref()));
                let rest = rest.map(|Piece { probed, .. }| quote!(..#probed));
                Piece::new(
                    quote!(__p::Expr::Struct { ty: #slot, name: #name, #tree }),
                    quote!(#probe.see(#path { #(#members: #values,)* #rest })),
                )
            }
            Expr::Construct(path, args) => {
                let name = last_name(&path.path);
                let ((trees, args), (slot, probe)) =
                    (self.exprs(args), self.type_slot(path.span()));
                let names = (0..args.len()).map(|position| position.to_string()).collect();
                let tree = record(names, trees, optional_node(None));
                // Only a constructor can be a pattern too.
                let check = quote!(if let #path(..) = #probe.value() {});
                Piece::new(
                    quote!(__p::Expr::Struct { ty: #slot, name: #name, #tree }),
                    quote!((#probe.see(#path(#(#args),*)), #check).0),
                )
            }
            _ => unreachable!("`expr` passes only these"),
        }
    }

    /// Probes the operands of the operator whose trait is `kind`, and gives the slot of its overload.
    fn overload(
        &mut self,
        kind: &str,
        sides: &mut [TokenStream],
        span: proc_macro2::Span,
    ) -> usize {
        let (assigns, kind) = (kind.ends_with("Assign"), format_ident!("{kind}"));
        let mut probes = [quote!(__p::Probe::<()>::NEW), quote!(__p::Probe::<()>::NEW)];
        for (position, side) in sides.iter_mut().enumerate() {
            let probe = self.probe(span);
            *side = if assigns && position == 0 {
                quote!((*#probe.see_place(&#side)))
            } else {
                quote!(#probe.see(#side))
            };
            probes[position] = quote!(#probe);
        }
        let operands = quote!(__p::Operands::<{ __p::Kind::#kind as usize }, #assigns, _, _>::of);
        self.slot(
            "overload",
            quote_spanned!(span=> #operands(#(#probes),*).device_operator()),
            span,
        )
    }

    fn binary(&mut self, token: BinOp, sides: [&Expr; 2], site: &Site, is_open: bool) -> Piece {
        let (trees, mut sides) = self.exprs(sides);
        let tree = match operator(token) {
            Some(op) => {
                let slot = optional(is_open.then(|| self.overload(op, &mut sides, site.span)));
                let op = format_ident!("{op}");
                quote!(__p::Expr::Binary(__p::BinOp::#op, #(&#trees,)* #site, #slot))
            }
            None if matches!(token, BinOp::And(_)) => quote!(__p::Expr::And(#(&#trees),*)),
            None => quote!(__p::Expr::Or(#(&#trees),*)),
        };
        let (left, right) = (&sides[0], &sides[1]);
        Piece::new(tree, quote!((#left #token #right)))
    }

    fn compound(
        &mut self,
        token: BinOp,
        [place, value]: [&Expr; 2],
        site: &Site,
        hint: Hint,
    ) -> Piece {
        let ((trees, mut sides), op) =
            (self.exprs([place, value]), operator(token).unwrap_or_default());
        let overload = optional(
            hint.is_open().then(|| self.overload(&format!("{op}Assign"), &mut sides, site.span)),
        );
        let (left, right, op) = (&sides[0], &sides[1], format_ident!("{op}"));
        let mut probed = quote!((#left #token #right));
        let order = optional(place.has_order(value).then(|| {
            let ((slot, probe), seen) = (self.type_slot(site.span), self.probe(site.span));
            let update = quote!(*#seen.see_place(&#left) #token #right);
            probed = quote!(({ #update; #probe.see((&__p::Order::of(#seen)).primitive()); }));
            slot
        }));
        let (place, value) = (&trees[0], &trees[1]);
        let tree = quote!(__p::Expr::Compound {
            op: __p::BinOp::#op, place: &#place, value: &#value, order: #order, site: #site, overload: #overload
        });
        Piece::new(tree, probed)
    }

    fn index(
        &mut self,
        sides: [&Expr; 2],
        site: &Site,
        Indexing { is_open, is_mutable }: Indexing,
    ) -> Piece {
        let ((trees, sides), span) = (self.exprs(sides), site.span);
        let (mut base, mut index) = (sides[0].clone(), sides[1].clone());
        let slot = optional(is_open.then(|| {
            let (whole, at, this) = (self.probe(span), self.probe(span), self.name(span));
            base = quote_spanned!(span=> (*match &#base { #this => { #whole.see((*#this).as_roc_device_receiver()); #this } }));
            index = quote!(#at.see(#index));
            self.slot("overload", quote_spanned!(span=> __p::indexing::<_, _, _, #is_mutable>(#whole, #at)), span)
        }));
        let tree = quote!(__p::Expr::Index(#(&#trees,)* #site, #slot, #is_mutable));
        Piece::new(tree, quote_spanned!(span=> #base[#index]))
    }
}
