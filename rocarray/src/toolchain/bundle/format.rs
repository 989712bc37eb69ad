//! A bundle as bytes. Users store these, so every later release must read version 1.
//!
//! ```text
//! file     MAGIC, the version, the 16-byte XXH3 hash of the body, the body
//! body     a count of sections, the sections
//! section  the target, a count of cards, which is 0 or 1, the card, a count of entries, the entries
//! card     the name, the compute units, the work-items for each, the bytes of level 2 cache
//! entry    the 16-byte key, the name, the code object, a count of symbols, the symbols
//! ```
//!
//! Numbers have 8 bytes, and are little-endian like hashes. Keys, texts and code follow their length.

use std::io::{self, Read};

use super::{Bundle, Card, Entry, Section};
use crate::Target;
use crate::toolchain::wire::{Reader, Writer, hash};

pub(super) const MAGIC: &[u8; 16] = b"rocarray bundle\n";
const VERSION: usize = 1;

/// As many of a file's first bytes as [`MAGIC`] has.
pub(super) fn start(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAGIC.len() as u64).read_to_end(&mut bytes).map(|_| bytes)
}

/// All of a file, or only its start if that shows it to be no bundle.
pub(super) fn contents(mut file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = start(&mut file)?;
    if bytes == MAGIC {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

pub(super) fn encode(bundle: &Bundle) -> Vec<u8> {
    let mut body = Writer::default();
    body.number(bundle.sections.len());
    for Section { target, card, kernels } in &bundle.sections {
        body.bytes(target.to_string()).number(card.is_some().into());
        if let Some(Card { name, compute_units, items_per_unit, l2_bytes }) = card {
            body.bytes(name).number(*compute_units).number(*items_per_unit).number(*l2_bytes);
        }
        body.number(kernels.len());
        for (key, Entry { name, code, symbols }) in kernels {
            body.bytes(key.to_le_bytes()).bytes(name).bytes(code).texts(symbols.iter());
        }
    }
    [MAGIC, &(VERSION as u64).to_le_bytes()[..], &hash(&body.0).to_le_bytes(), &body.0].concat()
}

/// Fails with the reason.
pub(super) fn decode(bytes: &[u8]) -> Result<Bundle, String> {
    let damaged = || "this kernel bundle is damaged or cut short; make it again".to_owned();
    let Some(rest) = bytes.strip_prefix(MAGIC) else {
        return Err("this is not a kernel bundle; `rocarray bundle` makes those".into());
    };
    let mut input = Reader(rest);
    let version = input.number().ok_or_else(damaged)?;
    if version != VERSION {
        return Err(format!(
            "this kernel bundle has format version {version}, and rocarray {} reads version {VERSION}; \
             make it again with this release",
            env!("CARGO_PKG_VERSION")
        ));
    }
    let (sum, body) = input.0.split_first_chunk().ok_or_else(damaged)?;
    let is_whole = u128::from_le_bytes(*sum) == hash(body);
    is_whole.then(|| sections(Reader(body))).flatten().ok_or_else(damaged)
}

fn sections(mut input: Reader<'_>) -> Option<Bundle> {
    let sections = (0..input.number()?).map(|_| section(&mut input)).collect::<Option<_>>()?;
    input.0.is_empty().then_some(Bundle { sections })
}

fn section(input: &mut Reader<'_>) -> Option<Section> {
    let target = Target::new(&input.text()?).ok()?;
    let card = match input.number()? {
        0 => None,
        1 => Some(Card {
            name: input.text()?,
            compute_units: input.number()?,
            items_per_unit: input.number()?,
            l2_bytes: input.number()?,
        }),
        _ => return None,
    };
    let count = input.number()?;
    let mut entry = || {
        let key = u128::from_le_bytes(input.bytes()?.try_into().ok()?);
        let (name, code, symbols) = (input.text()?, input.bytes()?.to_vec(), input.texts()?);
        Some((key, Entry { name, code, symbols }))
    };
    Some(Section { target, card, kernels: (0..count).map(|_| entry()).collect::<Option<_>>()? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::mutation::each_mutation;

    /// A file of version 1, written out field by field. It must never change.
    fn version_1() -> Vec<u8> {
        let number = |number: u64| number.to_le_bytes().to_vec();
        let text = |bytes: &[u8]| [&number(bytes.len() as u64), bytes].concat();
        let body = [
            number(1),
            text(b"gfx90a"),
            number(1),
            text(b"MI250X"),
            [110, 2048, 8 << 20].map(number).concat(),
            number(1),
            text(&7u128.to_le_bytes()),
            text(b"axpy"),
            text(b"code"),
            number(1),
            text(b"_Z4axpy"),
        ]
        .concat();
        let sum = xxhash_rust::xxh3::xxh3_128(&body).to_le_bytes();
        [&b"rocarray bundle\n"[..], &number(1), &sum, &body].concat()
    }

    #[test]
    fn version_1_opens_whole() {
        let bundle = decode(&version_1()).unwrap();
        let [Section { target, card: Some(card), kernels }] = &bundle.sections[..] else {
            panic!("{bundle:?}");
        };
        assert_eq!([&target.to_string(), &card.name], ["gfx90a", "MI250X"]);
        assert_eq!([card.compute_units, card.items_per_unit, card.l2_bytes], [110, 2048, 8 << 20]);
        let Entry { name, code, symbols } = &kernels[&7];
        assert_eq!(
            (&**name, &code[..], &symbols[..]),
            ("axpy", &b"code"[..], &["_Z4axpy".into()][..])
        );
        assert_eq!(encode(&bundle), version_1());
    }

    #[test]
    fn any_damage_is_refused() {
        let whole = version_1();
        each_mutation(&whole, |bytes| assert_eq!(decode(bytes).is_ok(), bytes == whole));
        assert!(decode(&[&whole[..], b"\n"].concat()).unwrap_err().contains("damaged"));
        let mut later = whole;
        later[MAGIC.len()] = 2;
        assert!(decode(&later).unwrap_err().contains("format version 2"));
    }
}
