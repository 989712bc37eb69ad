//! A cursor over MessagePack that borrows its strings and never recurses.

use rmp::{Marker, decode};

/// Each method gives `None` on input of another type, or on too little input.
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn number(&mut self) -> Option<usize> {
        decode::read_int::<u32, _>(&mut self.0).ok().map(|number| number as usize)
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = decode::read_str_len(&mut self.0).ok()?;
        self.0.split_off(..len as usize)
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    /// Calls `item` for each element of an array. It must consume the element.
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..decode::read_array_len(&mut self.0).ok()?).try_for_each(|_| item(self))
    }

    /// Calls `entry` with each key of a map. It must consume the value.
    pub fn map(&mut self, mut entry: impl FnMut(&[u8], &mut Self) -> Option<()>) -> Option<()> {
        (0..decode::read_map_len(&mut self.0).ok()?).try_for_each(|_| entry(self.bytes()?, self))
    }

    /// Steps over one value of any type that AMD's metadata uses.
    pub fn skip(&mut self) -> Option<()> {
        let mut pending = 1u64;
        while pending > 0 {
            let mut inner = 0;
            let len = match Marker::from_u8(*self.0.first()?) {
                Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                    inner = 2 * u64::from(decode::read_map_len(&mut self.0).ok()?);
                    0
                }
                Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                    inner = decode::read_array_len(&mut self.0).ok()?.into();
                    0
                }
                Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                    decode::read_str_len(&mut self.0).ok()? as usize
                }
                Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
                    decode::read_bin_len(&mut self.0).ok()? as usize
                }
                Marker::FixPos(_) | Marker::FixNeg(_) => 1,
                Marker::Null | Marker::True | Marker::False => 1,
                Marker::U8 | Marker::I8 => 2,
                Marker::U16 | Marker::I16 => 3,
                Marker::U32 | Marker::I32 | Marker::F32 => 5,
                Marker::U64 | Marker::I64 | Marker::F64 => 9,
                _ => return None,
            };
            self.0.split_off(..len)?;
            pending = (pending - 1).checked_add(inner)?;
        }
        Some(())
    }
}
