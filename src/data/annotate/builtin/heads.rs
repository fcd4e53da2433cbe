//! Finds each word's head: an arc-standard parser with a beam, trained at its largest violation (Huang et al. 2012).

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::token::{GoldTree, Token, bucket};
use super::weights::{Perceptron, Weights, features};
use crate::data::annotate::Word;

const BEAM: usize = 8;
const EPOCHS: usize = 12;
/// The mean of several runs parses better than any of them.
const RUNS: u64 = 3;
/// The right moves must win by this much.
const MARGIN: i32 = 200;
/// In training this share of the words is hidden, so that it learns to do without them.
const WORD_DROPOUT: f64 = 0.1;
const LARGEST_TABLE: usize = 1 << 23;
/// No word, and no state.
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Move {
    Shift,
    /// The top of the stack becomes the head of the word below it.
    Left,
    Right,
}

/// The subtree on top of the stack, and the way to the rest.
#[derive(Clone, Copy)]
struct State {
    head: u32,
    first: u32,
    next: u32,
    /// The two outermost dependents on each side.
    left: [u32; 2],
    right: [u32; 2],
    /// The classes of all dependents on each side.
    classes: [u64; 2],
    below: u32,
    previous: u32,
    made_by: Move,
    score: i32,
}

const START: State = State {
    head: NONE,
    first: NONE,
    next: 0,
    left: [NONE; 2],
    right: [NONE; 2],
    classes: [0; 2],
    below: NONE,
    previous: NONE,
    made_by: Move::Shift,
    score: 0,
};

struct Search<'a> {
    tokens: &'a [Token],
    states: Vec<State>,
}

impl<'a> Search<'a> {
    fn new(tokens: &'a [Token]) -> Self {
        Self { tokens, states: vec![START] }
    }

    fn state(&self, number: u32) -> &State {
        self.states.get(number as usize).unwrap_or(&START)
    }

    fn apply(&mut self, previous: u32, made_by: Move, score: i32) -> u32 {
        let top = *self.state(previous);
        let under = *self.state(top.below);
        let bit = |word: u32| self.tokens[word as usize].bit;
        let state = match made_by {
            Move::Shift => State { head: top.next, first: top.next, next: top.next + 1, below: previous, ..START },
            Move::Left => State {
                first: under.first,
                left: [under.head, top.left[0]],
                classes: [top.classes[0] | bit(under.head), top.classes[1]],
                below: under.below,
                ..top
            },
            Move::Right => State {
                next: top.next,
                right: [top.head, under.right[0]],
                classes: [under.classes[0], under.classes[1] | bit(top.head)],
                ..under
            },
        };
        self.states.push(State { previous, made_by, score, ..state });
        self.states.len() as u32 - 1
    }

    #[rustfmt::skip]
    fn features(&self, state: u32) -> [u32; 96] {
        static ABSENT: Token = Token { word: 0, tag: 0, class: 0, form: 0, suffix: 0, bit: 0, verbs_before: 0, marks_before: 0, verb_ahead: 0 };
        let token = |word: u32| self.tokens.get(word as usize).unwrap_or(&ABSENT);
        let top = self.state(state);
        let under = self.state(top.below);
        let third = self.state(under.below);
        // a, b and c are the stack from its top, and p, q and r the words to come.
        let [a, b, c, p, q, r] = [top.head, under.head, third.head, top.next, top.next + 1, top.next + 2].map(token);
        let [al, al2, ar, ar2] = [top.left[0], top.left[1], top.right[0], top.right[1]].map(token);
        let [bl, bl2, br, br2] = [under.left[0], under.left[1], under.right[0], under.right[1]].map(token);
        let [a_first, a_last, b_first, b_last, cl] = [top.first, top.next.wrapping_sub(1), under.first, top.first.wrapping_sub(1), third.left[0]].map(token);
        let ([a_lefts, a_rights], [b_lefts, b_rights]) = (top.classes, under.classes);
        let (gap, reach) = (bucket(top.head.wrapping_sub(under.head) as usize), bucket(top.next.wrapping_sub(top.head) as usize));
        let (verbs, marks) = (a.verbs_before.wrapping_sub(b.verbs_before).min(3), a.marks_before.wrapping_sub(b.marks_before).min(3));
        features![
            [a.word], [a.form], [a.word, a.tag], [b.word], [b.form], [b.word, b.tag], [p.word], [p.form], [p.word, p.tag], [q.word], [c.word],
            [a.word, b.word], [a.tag, b.tag], [a.form, b.form], [a.word, b.tag], [a.tag, b.word], [a.word, a.tag, b.class], [a.class, b.word, b.tag],
            [a.suffix, a.class, b.class], [a.class, b.suffix, b.class],
            [a.word, p.word], [a.form, p.form], [a.word, p.tag], [a.tag, p.word], [p.word, q.word], [a.class, p.word, q.tag],
            [a.tag, p.tag, q.tag], [b.tag, a.tag, p.tag], [a.word, p.tag, q.tag], [b.tag, a.word, p.tag], [b.word, a.class, p.class], [b.class, a.class, p.word],
            [c.tag, b.tag, a.tag], [c.class, b.class, a.class, p.class], [b.class, a.class, p.class, q.class], [a.class, p.class, q.class, r.class], [c.word, b.class, a.class], [c.class, b.word, a.class],
            [b.tag, bl.tag, a.tag], [b.tag, br.tag, a.tag], [b.tag, a.tag, ar.tag], [b.tag, a.tag, al.tag], [b.class, bl.class, a.word], [b.class, br.class, a.word],
            [b.word, a.class, al.class], [b.word, a.class, al.word], [b.tag, a.tag, al.word], [b.class, a.word, al.word], [b.class, bl.word, a.class], [b.class, bl.word, a.class, al.word],
            [b.class, br.word, a.class], [b.class, a.class, ar.word], [b.word, a.word, al.word], [b.class, br.class, a.class, al.word], [c.word, b.class, a.class, al.word], [c.class, b.class, a.class, al.word],
            [a.tag, al.tag, al2.tag], [a.tag, ar.tag, ar2.tag], [b.tag, bl.tag, bl2.tag], [b.tag, br.tag, br2.tag], [b.class, a.class, al.word, al2.word], [b.word, a.class, al2.word],
            [a.tag, al.word, p.tag], [a.class, al.class, p.word], [a.tag, ar.tag, p.tag], [a.word, al.word], [b.word, bl.word], [c.class, cl.class, b.class, bl.class, a.class],
            [a.tag, a_lefts], [a.tag, a_rights, p.class], [b.tag, b_lefts], [b.tag, b_rights, a.class], [b.class, a.tag, a_lefts], [b.tag, b_lefts, a.class], [b.word, b_rights, a.class],
            [b.class, b_lefts, a.class, a_lefts], [a.word, a_rights, p.class], [b.word, a.class, a_lefts], [b.form, a.class, a_lefts, p.class],
            [gap, a.tag, b.tag], [gap, a.word, b.class], [gap, a.class, b.word], [gap, b.class, a.class, al.word], [reach, a.tag, p.tag], [verbs, marks, a.class, b.class], [marks, a.class, b.class, al.word],
            [b.class, b_last.tag, a_first.tag, a.class], [b.class, b_last.word, a.class], [b.class, a_first.word, a.class], [b_first.word, b.class, a.class], [a.class, a_last.tag, p.tag], [b_first.tag, b.class, a_first.tag, a.class],
            [p.verb_ahead, p.tag, a.class, b.class], [a_last.verb_ahead, a.class, b.tag], [p.verb_ahead, p.word, a.class], [b_first.word, b.class, c.class, p.word],
        ]
    }

    /// The best states that follow those of `beam`, best first.
    fn advance<W: Copy + Into<i16>>(&mut self, weights: &Weights<W>, beam: &mut Vec<u32>) {
        let mut moves = Vec::with_capacity(3 * BEAM);
        for &number in &*beam {
            let state = self.state(number);
            let scores = weights.scores::<4>(&self.features(number), 0);
            let can_shift = (state.next as usize) < self.tokens.len();
            let can_reduce = self.state(state.below).head != NONE;
            for way in [Move::Shift, Move::Left, Move::Right] {
                if (way == Move::Shift && can_shift) || (way != Move::Shift && can_reduce) {
                    moves.push((number, way, state.score.saturating_add(scores[way as usize].into())));
                }
            }
        }
        moves.sort_by_key(|&(_, _, score)| std::cmp::Reverse(score));
        beam.clear();
        beam.extend(moves.into_iter().take(BEAM).map(|(number, way, score)| self.apply(number, way, score)));
    }

    /// The states that led to `last`, from it backwards, without the start.
    fn path(&self, last: u32) -> impl Iterator<Item = &State> {
        std::iter::successors(Some(self.state(last)), |state| Some(self.state(state.previous)))
            .take_while(|state| state.previous != NONE)
    }
}

/// The moves that build a tree. A crossing arc is hung from the nearest ancestor at which it does not cross.
/// There are none for what is not one tree.
fn moves_to(words: &[Word]) -> Option<Vec<Move>> {
    fn ancestors(heads: &[Option<usize>], word: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(heads[word], |&word| heads[word]).take(heads.len())
    }
    let mut heads: Vec<_> = words.iter().map(|word| word.head).collect();
    let count = heads.len();
    let has_cycle = (0..count).any(|word| ancestors(&heads, word).count() == count);
    if has_cycle || heads.iter().filter(|head| head.is_none()).count() != 1 {
        return None;
    }
    let crossing = |heads: &[Option<usize>]| {
        let crosses = |&(word, head): &(usize, usize)| {
            (word.min(head) + 1..word.max(head)).any(|inner| ancestors(heads, inner).all(|above| above != head))
        };
        let arcs = (0..count).filter_map(|word| Some((word, heads[word]?)));
        arcs.filter(crosses).min_by_key(|(word, head)| word.abs_diff(*head))
    };
    while let Some((word, head)) = crossing(&heads) {
        heads[word] = heads[head];
    }
    let mut moves = Vec::new();
    let mut stack = Vec::new();
    let mut next = 0;
    while next < count || stack.len() > 1 {
        moves.push(match stack[..] {
            [.., under, top] if heads[under] == Some(top) => {
                stack.remove(stack.len() - 2);
                Move::Left
            }
            [.., under, top] if heads[top] == Some(under) && !heads[next..].contains(&Some(top)) => {
                stack.pop();
                Move::Right
            }
            _ => {
                stack.push((next < count).then_some(next)?);
                next += 1;
                Move::Shift
            }
        });
    }
    Some(moves)
}

fn learn(perceptron: &mut Perceptron, tokens: &[Token], moves: &[Move]) {
    let mut search = Search::new(tokens);
    let mut beam = vec![0];
    // The state that the right moves have reached.
    let mut right = 0;
    let mut worst = None;
    for &way in moves {
        search.advance(&perceptron.weights, &mut beam);
        let is_right = |state: &State| state.previous == right && state.made_by == way;
        let kept = beam.iter().copied().find(|&number| is_right(search.state(number)));
        right = kept.unwrap_or_else(|| {
            let score = perceptron.weights.scores::<4>(&search.features(right), 0)[way as usize];
            search.apply(right, way, search.state(right).score.saturating_add(score.into()))
        });

        if let Some(&rival) = beam.iter().find(|&&number| number != right) {
            let violation = search.state(rival).score - search.state(right).score + MARGIN;
            worst = worst.max(Some((violation, right, rival)).filter(|_| violation >= 0));
        }
    }
    perceptron.next_example();
    let Some((_, right, rival)) = worst else { return };
    for (right, rival) in search.path(right).zip(search.path(rival)).take_while(|(a, b)| !std::ptr::eq(*a, *b)) {
        perceptron.update(&search.features(right.previous), right.made_by as usize, 1);
        perceptron.update(&search.features(rival.previous), rival.made_by as usize, -1);
    }
}

#[derive(Serialize, Deserialize)]
pub struct HeadFinder(Weights);

impl HeadFinder {
    pub fn train(trees: &[GoldTree<'_>]) -> Self {
        let examples = Vec::from_iter(trees.iter().filter_map(|tree| Some((&tree.tokens, moves_to(tree.words)?))));
        let words: usize = examples.iter().map(|(tokens, _)| tokens.len()).sum();
        let run = |seed: u64| {
            let mut perceptron = Perceptron::new((64 * words).clamp(1 << 16, LARGEST_TABLE));
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let mut examples: Vec<_> = examples.iter().collect();
            for _ in 0..EPOCHS {
                examples.shuffle(&mut random);
                for (tokens, moves) in &examples {
                    let hidden = |&token: &Token| {
                        if random.random_bool(WORD_DROPOUT) { Token { word: 1, ..token } } else { token }
                    };
                    learn(&mut perceptron, &Vec::from_iter(tokens.iter().map(hidden)), moves);
                }
            }
            perceptron
        };
        Self(Perceptron::averaged(&(0..RUNS).into_par_iter().map(run).collect::<Vec<_>>()))
    }

    /// For words that have no heads yet.
    pub fn attach(&self, tokens: &[Token], words: &mut [Word]) {
        let mut search = Search::new(tokens);
        let mut beam = vec![0];
        for _ in 1..2 * tokens.len() {
            search.advance(&self.0, &mut beam);
        }
        for state in search.path(beam[0]).filter(|state| state.made_by != Move::Shift) {
            let dependent = if state.made_by == Move::Left { state.left[0] } else { state.right[0] };
            words[dependent as usize].head = Some(state.head as usize);
        }
    }
}
