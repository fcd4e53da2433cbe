//! Reads a pickle as plain data. Nothing in it is ever called: a call is just a node that names a function.
//!
//! A pickle is a program for a stack machine, whose one-byte codes Python's `pickletools` documents.

use std::collections::HashMap;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};

/// A state dict of a thousand tensors has about twenty thousand.
const MOST_NODES: usize = 2_000_000;
const LONGEST_TEXT: u64 = 1 << 20;
const OUT_OF_ORDER: &str = "its index is out of order";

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

#[derive(Default)]
struct Machine {
    nodes: Vec<Node>,
    stack: Vec<usize>,
    /// The heights of the stack at which unfinished collections start.
    marks: Vec<usize>,
    memo: HashMap<u64, usize>,
}

impl Machine {
    /// Runs a code that makes a node, or else leaves it to `rearrange`.
    fn run(&mut self, code: u8, input: &mut impl BufRead) -> Result<()> {
        let node = match code {
            b'K' => Node::Integer(number(input, 1)? as i64),
            b'M' => Node::Integer(number(input, 2)? as i64),
            b'J' => Node::Integer(i64::from(number(input, 4)? as i32)),
            0x8a => {
                // Of a long integer, such as the magic number, only the low bytes are kept.
                let bytes = counted_bytes(input, 1)?;
                Node::Integer(bytes.iter().take(8).rev().fold(0, |value, &byte| value << 8 | i64::from(byte)))
            }
            b'X' | b'T' => Node::Text(String::from_utf8_lossy(&counted_bytes(input, 4)?).into_owned()),
            b'U' | 0x8c => Node::Text(String::from_utf8_lossy(&counted_bytes(input, 1)?).into_owned()),
            b'c' => Node::Global(line(input).and(line(input))?),
            0x93 => {
                let name = self.pop(2)?[1];
                Node::Global(if let Node::Text(name) = &self.nodes[name] { name.clone() } else { String::new() })
            }
            b'N' | 0x88 | 0x89 => Node::Other,
            b'G' => number(input, 8).map(|_| Node::Other)?,
            b')' | b']' | b'}' => Node::Items(Vec::new()),
            b't' | b'l' | b'd' => Node::Items(self.pop_to_mark()?),
            0x85..=0x87 => Node::Items(self.pop(usize::from(code - 0x84))?),
            b'R' | 0x81 => self.pop(2).map(|call| Node::Call(call[0], call[1], Vec::new()))?,
            b'Q' => Node::Persistent(self.pop(1)?[0]),
            _ => return self.rearrange(code, input),
        };
        self.stack.push(self.nodes.len());
        self.nodes.push(node);
        Ok(())
    }

    fn rearrange(&mut self, code: u8, input: &mut impl BufRead) -> Result<()> {
        match code {
            b'(' => self.marks.push(self.stack.len()),
            // The protocol, a frame's length and an object's state are not needed.
            0x80 => _ = number(input, 1)?,
            0x95 => _ = number(input, 8)?,
            b'b' => _ = self.pop(1)?,
            b'q' => _ = self.memo.insert(number(input, 1)?, self.top()?),
            b'r' => _ = self.memo.insert(number(input, 4)?, self.top()?),
            0x94 => _ = self.memo.insert(self.memo.len() as u64, self.top()?),
            b'h' => self.stack.push(*self.memo.get(&number(input, 1)?).context(OUT_OF_ORDER)?),
            b'j' => self.stack.push(*self.memo.get(&number(input, 4)?).context(OUT_OF_ORDER)?),
            b'a' => self.pop(1).and_then(|item| self.add_to_top(item))?,
            b's' => self.pop(2).and_then(|entry| self.add_to_top(entry))?,
            b'e' | b'u' => self.pop_to_mark().and_then(|items| self.add_to_top(items))?,
            _ => bail!("it is not a PyTorch file of weights (pickle code {code:#04x})"),
        }
        Ok(())
    }

    fn top(&self) -> Result<usize> {
        self.stack.last().copied().context(OUT_OF_ORDER)
    }

    fn pop(&mut self, count: usize) -> Result<Vec<usize>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).context(OUT_OF_ORDER)?))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<usize>> {
        let mark = self.marks.pop().filter(|&mark| mark <= self.stack.len());
        Ok(self.stack.split_off(mark.context(OUT_OF_ORDER)?))
    }

    fn add_to_top(&mut self, added: Vec<usize>) -> Result<()> {
        let top = self.top()?;
        if let Node::Items(items) | Node::Call(_, _, items) = &mut self.nodes[top] {
            ensure!(items.len() < MOST_NODES, "its index is far too large");
            items.extend(added);
        }
        Ok(())
    }
}

impl Pickle {
    /// Leaves `input` just after the pickle.
    pub fn read(input: &mut impl BufRead) -> Result<Self> {
        let mut machine = Machine::default();
        loop {
            let sizes = [machine.nodes.len(), machine.stack.len(), machine.marks.len(), machine.memo.len()];
            ensure!(sizes.iter().all(|&size| size < MOST_NODES), "its index is far too large");
            match number(input, 1)? as u8 {
                b'.' => return Ok(Self { root: machine.top()?, nodes: machine.nodes }),
                code => machine.run(code, input)?,
            }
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

pub(super) fn number(input: &mut impl Read, bytes: usize) -> Result<u64> {
    let mut buffer = [0; 8];
    input.read_exact(&mut buffer[..bytes]).ok().context("it is cut short")?;
    Ok(u64::from_le_bytes(buffer))
}

fn counted_bytes(input: &mut impl Read, count_bytes: usize) -> Result<Vec<u8>> {
    let count = number(input, count_bytes)?;
    let mut bytes = Vec::new();
    input.take(count.min(LONGEST_TEXT)).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 == count, "it is cut short");
    Ok(bytes)
}

fn line(input: &mut impl BufRead) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(LONGEST_TEXT).read_until(b'\n', &mut bytes)?;
    Ok(String::from_utf8_lossy(bytes.trim_ascii()).into_owned())
}
