//! Reads a pickle as plain data. Nothing in it is ever called: a call is just a node that names a function.

use std::collections::HashMap;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};

/// A state dict of a thousand tensors has about twenty thousand.
const MOST_NODES: usize = 2_000_000;
const LONGEST_TEXT: u64 = 1 << 20;

/// Children are numbers of other nodes, so that shared ones are never copied.
#[derive(Debug)]
pub(super) enum Node {
    Integer(i64),
    Text(String),
    /// A class or a function, by its name within its module.
    Global(String),
    /// A tuple or a list; for a dict, keys and values in turn.
    Items(Vec<usize>),
    /// A function with its arguments, and any keys and values that were then set on its result.
    Call(usize, usize, Vec<usize>),
    Persistent(usize),
    Other,
}

pub(super) struct Pickle {
    pub nodes: Vec<Node>,
    pub root: usize,
}

impl Pickle {
    /// Leaves `input` just after the pickle.
    pub fn read(input: &mut impl BufRead) -> Result<Self> {
        let (mut nodes, mut stack, mut marks, mut memo) = (Vec::new(), Vec::<usize>::new(), Vec::new(), HashMap::new());
        loop {
            ensure!(
                nodes.len().max(stack.len()).max(marks.len()).max(memo.len()) < MOST_NODES,
                "its index is far too large"
            );
            let mut since_mark = |stack: &mut Vec<usize>| {
                last(stack, marks.pop().and_then(|mark| stack.len().checked_sub(mark)).unwrap_or(usize::MAX))
            };
            let code = number(input, 1)? as u8;
            let node = match code {
                b'.' => return Ok(Self { root: last(&mut stack, 1)?[0], nodes }),
                b'K' => Node::Integer(number(input, 1)? as i64),
                b'M' => Node::Integer(number(input, 2)? as i64),
                b'J' => Node::Integer(i64::from(number(input, 4)? as i32)),
                // Of a longer one, such as the magic number, only the low bytes are kept.
                0x8a => Node::Integer(
                    counted_bytes(input, 1)?.iter().take(8).rev().fold(0, |value, &byte| value << 8 | i64::from(byte)),
                ),
                b'X' | b'T' => Node::Text(String::from_utf8_lossy(&counted_bytes(input, 4)?).into_owned()),
                b'U' | 0x8c => Node::Text(String::from_utf8_lossy(&counted_bytes(input, 1)?).into_owned()),
                b'c' => Node::Global(line(input).and(line(input))?),
                0x93 => Node::Global(if let Node::Text(name) = &nodes[last(&mut stack, 2)?[1]] {
                    name.clone()
                } else {
                    String::new()
                }),
                b'N' | 0x88 | 0x89 => Node::Other,
                b'G' => number(input, 8).map(|_| Node::Other)?,
                b')' | b']' | b'}' => Node::Items(Vec::new()),
                b't' | b'l' | b'd' => Node::Items(since_mark(&mut stack)?),
                0x85..=0x87 => Node::Items(last(&mut stack, usize::from(code - 0x84))?),
                b'R' | 0x81 => last(&mut stack, 2).map(|call| Node::Call(call[0], call[1], Vec::new()))?,
                b'Q' => Node::Persistent(last(&mut stack, 1)?[0]),
                _ => {
                    let top = |stack: &[usize]| stack.last().copied().context("its index is out of order");
                    match code {
                        b'(' => marks.push(stack.len()),
                        0x80 | 0x95 => number(input, if code == 0x80 { 1 } else { 8 }).map(drop)?,
                        b'b' => drop(last(&mut stack, 1)?),
                        b'q' | b'r' => memo.extend([(number(input, if code == b'q' { 1 } else { 4 })?, top(&stack)?)]),
                        0x94 => memo.extend([(memo.len() as u64, top(&stack)?)]),
                        b'h' | b'j' => stack.push(
                            *memo
                                .get(&number(input, if code == b'h' { 1 } else { 4 })?)
                                .context("its index is out of order")?,
                        ),
                        b'a' | b's' | b'e' | b'u' => {
                            let added = if matches!(code, b'e' | b'u') {
                                since_mark(&mut stack)
                            } else {
                                last(&mut stack, if code == b'a' { 1 } else { 2 })
                            }?;
                            if let Node::Items(items) | Node::Call(_, _, items) = &mut nodes[top(&stack)?] {
                                ensure!(items.len() < MOST_NODES, "its index is far too large");
                                items.extend(added);
                            }
                        }
                        _ => bail!("it is not a PyTorch file of weights (pickle code {code:#04x})"),
                    }
                    continue;
                }
            };
            stack.push(nodes.len());
            nodes.push(node);
        }
    }

    /// Those of a tuple, a list, a dict or an ordered dict.
    pub fn items(&self, node: usize) -> &[usize] {
        if let Node::Items(items) | Node::Call(_, _, items) = &self.nodes[node] { items } else { &[] }
    }

    pub fn text(&self, node: usize) -> Option<&str> {
        if let Node::Text(text) | Node::Global(text) = &self.nodes[node] { Some(text) } else { None }
    }

    pub fn size(&self, node: usize) -> Option<usize> {
        if let Node::Integer(number) = self.nodes[node] { number.try_into().ok() } else { None }
    }

    /// Its arguments, if `node` is a call of a function whose name starts so.
    pub fn call_of(&self, node: usize, name: &str) -> Option<&[usize]> {
        let Node::Call(function, arguments, _) = self.nodes[node] else { return None };
        self.text(function)?.starts_with(name).then(|| self.items(arguments))
    }
}

fn last(stack: &mut Vec<usize>, count: usize) -> Result<Vec<usize>> {
    Ok(stack.split_off(stack.len().checked_sub(count).context("its index is out of order")?))
}

pub(super) fn number(input: &mut impl Read, bytes: usize) -> Result<u64> {
    let mut buffer = [0; 8];
    input.read_exact(&mut buffer[..bytes]).ok().context("it is cut short")?;
    Ok(u64::from_le_bytes(buffer))
}

fn counted_bytes(input: &mut impl Read, count_bytes: usize) -> Result<Vec<u8>> {
    let (count, mut bytes) = (number(input, count_bytes)?, Vec::new());
    input.take(count.min(LONGEST_TEXT)).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 == count, "it is cut short");
    Ok(bytes)
}

fn line(input: &mut impl BufRead) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(LONGEST_TEXT).read_until(b'\n', &mut bytes)?;
    Ok(String::from_utf8_lossy(bytes.trim_ascii()).into_owned())
}
