//! The rules by which heads race for the top: in which order they meet the rows, and who drops out when.
//!
//! A head can only cost the n-grams that the baseline gets right, so the rows with most of those come first and decide
//! most of the ranking early. After each round, the heads with the least prospect drop out. That is a rule of thumb.

use crate::data::metrics::Counts;

/// Where heads drop out, as shares of the corpus's text.
const CUTS: [f64; 5] = [1.0 / 16.0, 1.0 / 8.0, 1.0 / 4.0, 1.0 / 2.0, 3.0 / 4.0];
/// Every head is tried on at least so many rows, so that one with a plain effect shows it.
const FEWEST_ROWS: usize = 4;
const FINALISTS_PER_WANTED: usize = 2;
const FEWEST_FINALISTS: usize = 10;

/// A row, as the baseline translates it.
pub struct Row {
    pub number: usize,
    /// Of its source, as a measure of the work.
    pub length: usize,
    /// All zero if it cannot be scored.
    pub baseline: Counts,
}

/// What is known of a head after some rounds.
pub struct Evidence {
    /// Summed over the rows so far.
    pub counts: Counts,
    /// How many of their translations it changes.
    pub changed: usize,
    pub gradient: f64,
}

pub struct Race {
    /// In the order in which they are run.
    rows: Vec<Row>,
    /// How many rows are done at each cut.
    cuts: Vec<usize>,
    baseline: Counts,
    finalists: usize,
}

impl Race {
    pub fn new(mut rows: Vec<Row>, top: usize) -> Self {
        let baseline: Counts = rows.iter().map(|row| &row.baseline).sum();
        let stake = |row: &Row| row.baseline.share_of_matches(&baseline);
        rows.sort_by(|a, b| stake(b).total_cmp(&stake(a)).then(a.number.cmp(&b.number)));

        let text_so_far = running_sums(rows.iter().map(|row| row.length));
        let whole_text = text_so_far[rows.len()] as f64;
        let rows_for = |share: f64| text_so_far.partition_point(|&text| (text as f64) < share * whole_text);
        let mut cuts = Vec::from(CUTS.map(|share| rows_for(share).max(FEWEST_ROWS)));
        cuts.dedup();
        cuts.retain(|&cut| cut < rows.len());
        Self { rows, cuts, baseline, finalists: finalists(top) }
    }

    /// Whether there are enough heads and rows for any head to drop out.
    pub fn is_worth_running(top: usize, heads: usize, rows: usize) -> bool {
        heads > finalists(top) && rows > FEWEST_ROWS
    }

    /// The rows' numbers, from one cut to the next.
    pub fn rounds(&self) -> Vec<Vec<usize>> {
        let bounds = [&[0], &self.cuts[..], &[self.rows.len()]].concat();
        bounds.windows(2).map(|round| self.rows[round[0]..round[1]].iter().map(|row| row.number).collect()).collect()
    }

    pub fn has_cut_after(&self, rows_done: usize) -> bool {
        self.cuts.contains(&rows_done)
    }

    /// The work that is done after no row, after one, and so on, if so many `heads` start.
    pub fn work_so_far(&self, mut heads: usize) -> Vec<usize> {
        running_sums(self.rows.iter().enumerate().map(|(rows_done, row)| {
            if self.has_cut_after(rows_done) {
                heads = self.left_of(heads);
            }
            heads * row.length
        }))
    }

    /// The places in `heads` of those that go on, in rising order.
    pub fn survivors(&self, rows_done: usize, heads: &[Evidence]) -> Vec<usize> {
        let to_come: Counts = self.rows[rows_done..].iter().map(|row| &row.baseline).sum();
        let bleu = self.baseline.scores().bleu;
        // The rows to come count as unchanged, since the BLEU of a few rows alone is erratic.
        let loss = |head: &Evidence| bleu - [&head.counts, &to_come].into_iter().sum::<Counts>().scores().bleu;
        let losses = Vec::from_iter(heads.iter().map(loss));

        // Luck adds up as a random walk does, so what is to come goes by the root of its share.
        let stake_to_come = to_come.share_of_matches(&self.baseline);
        let usual_loss = losses.iter().map(|loss| loss.abs()).sum::<f64>() / losses.len() as f64;
        let usual_loss_to_come = usual_loss * (stake_to_come / (1.0 - stake_to_come)).sqrt();

        let changes = beside_their_mean(heads.iter().map(|head| head.changed as f64).collect());
        let gradients = beside_their_mean(heads.iter().map(|head| head.gradient).collect());
        let activity = |place: usize| f64::midpoint(changes[place], gradients[place]);
        let prospect = |place: usize| losses[place] + activity(place) * usual_loss_to_come;

        let mut places = Vec::from_iter(0..heads.len());
        places.sort_by(|&a, &b| prospect(b).total_cmp(&prospect(a)).then(activity(b).total_cmp(&activity(a))));
        places.truncate(self.left_of(heads.len()));
        places.sort_unstable();
        places
    }

    /// A cut drops half of the heads beyond the finalists.
    fn left_of(&self, heads: usize) -> usize {
        heads - heads.saturating_sub(self.finalists).div_ceil(2)
    }
}

fn finalists(top: usize) -> usize {
    top.saturating_mul(FINALISTS_PER_WANTED).max(FEWEST_FINALISTS)
}

/// Starts with 0.
fn running_sums(values: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut sums = vec![0];
    for (place, value) in values.enumerate() {
        sums.push(sums[place] + value);
    }
    sums
}

fn beside_their_mean(values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.into_iter().map(|value| if mean > 0.0 { value / mean } else { 0.0 }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::metrics::Tokenize;

    const RIGHT: &str = "a b c d e f";
    const PARTLY_RIGHT: &str = "a b c d x y";
    const WRONG: &str = "u v w x y z";

    fn counts(output: &str) -> Counts {
        Counts::of(&[output], &[RIGHT.to_owned()], Tokenize::None)[0]
    }

    fn race(outputs: &[&str]) -> Race {
        let row = |(number, output): (usize, &&str)| Row { number, length: 1, baseline: counts(output) };
        Race::new(outputs.iter().enumerate().map(row).collect(), 1)
    }

    #[test]
    fn the_rows_with_most_to_lose_come_first() {
        let rounds = race(&[WRONG, PARTLY_RIGHT, RIGHT, WRONG, RIGHT, WRONG, PARTLY_RIGHT, WRONG]).rounds();
        assert_eq!(rounds, [vec![2, 4, 1, 6], vec![0, 3], vec![5, 7]]);
    }

    #[test]
    fn a_head_with_no_gradient_goes_on_if_it_does_harm() {
        let head = |output: &str, gradient: f64| Evidence {
            counts: [counts(output); 4].iter().sum(),
            changed: if output == RIGHT { 0 } else { 4 },
            gradient,
        };
        let mut heads = vec![head(WRONG, 0.0)];
        heads.extend((1..20).map(|gradient| head(RIGHT, f64::from(gradient))));
        let expected = Vec::from_iter([0].into_iter().chain(6..20));
        assert_eq!(race(&[RIGHT; 64]).survivors(4, &heads), expected);
    }
}
