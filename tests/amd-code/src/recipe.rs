//! The inputs of one compilation, in a form that can be stored and compiled again.

/// The first field of an encoded recipe: the format and its version.
const MAGIC: &str = "hipRTC recipe 1";

/// What hipRTC was given. No text holds a zero byte, since each was a C string.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// The main file.
    pub source: String,
    /// The compiler's options.
    pub options: Vec<String>,
    /// The name and text of each header.
    pub headers: Vec<(String, String)>,
    /// Each C++ expression whose symbol was asked for, with that symbol.
    pub symbols: Vec<(String, String)>,
}

impl Recipe {
    /// Whether rocarray generated the source. It defines the wave size for its prelude.
    pub fn is_generated(&self) -> bool {
        self.options.iter().any(|option| option.starts_with("-DROC_WAVE_SIZE="))
    }

    /// The fields, joined by zero bytes, with a tag before each entry of a list.
    pub fn encode(&self) -> String {
        let mut fields = vec![MAGIC, &self.source];
        fields.extend(self.options.iter().flat_map(|option| ["option", option]));
        for (tag, pairs) in [("header", &self.headers), ("symbol", &self.symbols)] {
            fields.extend(pairs.iter().flat_map(|(first, second)| [tag, first, second]));
        }
        fields.join("\0")
    }

    /// The reverse of [`encode`](Self::encode).
    pub fn decode(text: &str) -> Option<Self> {
        let mut fields = text.split('\0').map(str::to_owned);
        fields.next().filter(|magic| magic == MAGIC)?;
        let mut recipe = Self { source: fields.next()?, ..Self::default() };
        while let Some(tag) = fields.next() {
            match tag.as_str() {
                "option" => recipe.options.push(fields.next()?),
                "header" => recipe.headers.push((fields.next()?, fields.next()?)),
                "symbol" => recipe.symbols.push((fields.next()?, fields.next()?)),
                _ => return None,
            }
        }
        Some(recipe)
    }
}
