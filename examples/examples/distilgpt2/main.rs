//! Continues a prompt with distilgpt2, or any other size of GPT-2, always taking the likeliest token.
//!
//! ```text
//! hf download distilbert/distilgpt2 model.safetensors --local-dir distilgpt2
//! cargo run --release --example distilgpt2 --features distilgpt2 -- distilgpt2/model.safetensors
//! ```
//!
//! `examples/distilgpt2.py` checks the results against NumPy's.

mod gpt2;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gpt2::{Array, Gpt2, POSITIONS, Sizes, greedy};
use lexopt::prelude::*;
use rocarray::interop::{Archive, ArchiveWriter};
use rocarray::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const USAGE: &str = "\
usage: distilgpt2 MODEL.safetensors [PROMPT] [--ids] [--tokens N] [--save FILE.safetensors]

  PROMPT    The text to continue
  --ids     PROMPT and the output are numbers of tokens, separated by spaces
  --tokens  How many tokens to generate, 20 by default
  --save    Saves all tokens, and the logits that each new one was chosen from";

/// The channels of one attention head, in every size of GPT-2.
const HEAD: usize = 64;

struct Options {
    model: PathBuf,
    prompt: String,
    has_ids: bool,
    tokens: usize,
    save: Option<PathBuf>,
}

fn options() -> Result<Options> {
    let (mut model, mut prompt, mut has_ids, mut tokens, mut save) = (None, None, false, 20, None);
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Value(path) if model.is_none() => model = Some(path.into()),
            Value(text) if prompt.is_none() => prompt = Some(text.string()?),
            Long("ids") => has_ids = true,
            Long("tokens") => tokens = parser.value()?.parse()?,
            Long("save") => save = Some(parser.value()?.into()),
            Short('h') | Long("help") => return Err(USAGE.into()),
            _ => return Err(format!("{}\n{USAGE}", argument.unexpected()).into()),
        }
    }
    let prompt = prompt.unwrap_or_else(|| "The meaning of life is".into());
    Ok(Options { model: model.ok_or(USAGE)?, prompt, has_ids, tokens, save })
}

/// A model whose sizes are those of the file's arrays.
fn load(path: &Path) -> Result<Gpt2> {
    let file = Archive::open_safetensors(path)?;
    let has = |name: &str| file.names().iter().any(|own| own == name);
    // Some checkpoints have this before every name.
    let prefix = if has("transformer.wte.weight") { "transformer." } else { "" };
    let &[vocabulary, channels] = file.info(&format!("{prefix}wte.weight"))?.shape() else {
        return Err(format!("{}: `wte.weight` is not a matrix", path.display()).into());
    };
    if channels == 0 || !channels.is_multiple_of(HEAD) {
        return Err(
            format!("{}: {channels} channels make no heads of {HEAD}", path.display()).into()
        );
    }
    let layers = (0..).take_while(|layer| has(&format!("{prefix}h.{layer}.ln_1.weight"))).count();
    let sizes = Sizes { layers, channels, heads: channels / HEAD, vocabulary };
    Gpt2::new(sizes, |name, shape| {
        let name = format!("{prefix}{name}");
        match file.info(&name)? {
            info if info.shape() != shape => Err(format!(
                "{}: `{name}` has shape {:?}, not {shape:?}",
                path.display(),
                info.shape()
            )
            .into()),
            info if info.holds::<f16>() => Ok(file.load::<f16>(&name)?.cast().eval()?),
            info if info.holds::<bf16>() => Ok(file.load::<bf16>(&name)?.cast().eval()?),
            _ => Ok(file.load(&name)?),
        }
    })
}

/// The prompt followed by `count` new tokens, and the logits of each of those.
fn generate(model: &Gpt2, prompt: &[u32], count: usize) -> Result<(Vec<u32>, Vec<Array>)> {
    let len = prompt.len().saturating_add(count);
    if prompt.is_empty() || count == 0 || len > POSITIONS {
        let counts = format!("the prompt has {} tokens, and {count} are to follow", prompt.len());
        return Err(format!(
            "{counts}; each must be at least 1, and their sum at most {POSITIONS}"
        )
        .into());
    }
    let (mut tokens, mut all_logits, mut cache) =
        (prompt.to_vec(), Vec::new(), model.cache(1, len)?);
    let mut last = RocArray::from_slice(prompt)?.cast::<usize>().insert_axis(0).eval()?;
    for _ in 0..count {
        let logits = rocarray::fuse(|| model.forward(&last, &mut cache))?;
        last = greedy(&logits)?;
        tokens.push(last.item()? as u32);
        all_logits.push(logits);
    }
    Ok((tokens, all_logits))
}

fn run() -> Result {
    let Options { model: path, prompt, has_ids, tokens: count, save } = options()?;
    let model = load(&path)?;
    // This is GPT-2's vocabulary.
    let tokenizer = (!has_ids).then(tiktoken_rs::r50k_base_singleton);
    let prompt = match tokenizer {
        Some(tokenizer) => tokenizer.encode_ordinary(&prompt),
        None => {
            let id =
                |word: &str| word.parse().map_err(|_| format!("{word:?} is no token's number"));
            prompt.split_whitespace().map(id).collect::<rocarray::Result<_, _>>()?
        }
    };
    let (tokens, logits) = generate(&model, &prompt, count)?;
    match tokenizer {
        Some(tokenizer) => {
            println!("{}", String::from_utf8_lossy(&tokenizer.decode_bytes(&tokens)?))
        }
        None => println!("{}", Vec::from_iter(tokens.iter().map(u32::to_string)).join(" ")),
    }
    if let Some(path) = save {
        let (tokens, logits) = (RocArray::from_slice(&tokens)?, RocArray::concatenate(0, &logits)?);
        ArchiveWriter::new().add("tokens", tokens).add("logits", logits).save_safetensors(path)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
