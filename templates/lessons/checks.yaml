# What `check` tries each exercise on. A case has the arguments, in order; every result that is
# right; and what the usual slips give, each with its hint. A `random` case also passes a generator,
# and its results are the columns' means, followed by their covariances.
#
# tests/present/lesson_answers.py has the code of each slip, and of other right answers.

draw_tables:
  returns: an array with `count` rows, and a column for each clinic
  hint: >-
    Each column should be normal, with that clinic's rate as its mean and its error as its standard
    deviation. Draw every cell afresh.
  cases:
    - given:
        rate: [4.0, 5.0, 6.0]
        error: [0.5, 1.0, 1.5]
        count: 50000
      random: true
      right: [[[4, 5, 6], [0.25, 0, 0], [0, 1, 0], [0, 0, 2.25]]]
      slips:
        - gives: [[4, 5, 6], [0.06, 0, 0], [0, 1, 0], [0, 0, 5.06]]
          hint: The spread is wrong. `rng.normal` takes a standard deviation, not a variance.
        - gives: [[4, 5, 6], [0.5, 0, 0], [0, 1, 0], [0, 0, 1.5]]
          hint: >-
            The spread is wrong. An error is a standard deviation already, and needs no square root.
        - gives: [[4, 5, 6], [0.25, 0.5, 0.75], [0.5, 1, 1.5], [0.75, 1.5, 2.25]]
          hint: In each table, every clinic has the same luck. Draw a new number for every cell.
        - gives: [[4, 5, 6], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
          hint: Every clinic has the same spread. Give each its own standard error.
        - gives: [[0, 0, 0], [0.25, 0, 0], [0, 1, 0], [0, 0, 2.25]]
          hint: The draws are centred on 0. Centre each on its clinic's rate.
        - gives: [[4, 5, 6], [0, 0, 0], [0, 0, 0], [0, 0, 0]]
          hint: The tables are all the same. Add a random error to every cell.
    - given:
        rate: [20.0, 10.0]
        error: [1.2, 0.4]
        count: 30000
      random: true
      right: [[[20, 10], [1.44, 0], [0, 0.16]]]

rank_tables:
  returns: an array of the same shape as `tables`
  hint: Each row should hold the numbers from 1 up, with 1 where that row has its highest rate.
  cases:
    - given:
        tables: [[4.1, 6.3, 5.2], [5.5, 3.9, 7.0], [4.8, 4.4, 4.6], [3.0, 5.0, 6.0]]
      right: [[[3, 1, 2], [2, 3, 1], [1, 3, 2], [3, 2, 1]]]
      slips:
        - gives: [[1, 3, 2], [2, 1, 3], [3, 1, 2], [1, 2, 3]]
          hint: >-
            You gave rank 1 to the lowest rate. Here the highest is best: what happens to the order
            if every rate changes sign?
        - gives: [[3, 1, 3], [1, 4, 1], [2, 3, 4], [4, 2, 2]]
          hint: You ranked down each column. A table is a row, so rank along the other axis.
        - gives: [[2, 0, 1], [1, 2, 0], [0, 2, 1], [2, 1, 0]]
          hint: Your ranks start at 0. The best should be 1.
        - gives: [[2, 3, 1], [3, 1, 2], [1, 3, 2], [3, 2, 1]]
          hint: >-
            One `argsort` says which clinic is in each place. We want which place each clinic is in.
        - gives: [10, 2, 5, 4, 11, 1, 7, 9, 8, 12, 6, 3]
          hint: >-
            You ranked all the tables as one long list. Give an `axis`, to rank each row by itself.
    - given:
        tables: [[0.2, 0.9, 0.4, 0.7], [0.8, 0.1, 0.3, 0.5]]
      right: [[[4, 1, 3, 2], [1, 4, 3, 2]]]

chance_of_place:
  returns: one share for each clinic
  hint: >-
    Mark the cells that equal `place`. The mean of a column of True and False is the share that are
    True.
  cases:
    - given:
        ranks: [[1, 2, 3], [2, 1, 3], [3, 2, 1], [1, 2, 3], [1, 3, 2]]
        place: 2
      right: [[0.2, 0.6, 0.2]]
      slips:
        - gives: [1, 3, 1]
          hint: Those are counts. Divide by the number of tables.
        - gives: [20, 60, 20]
          hint: Those are percentages. Give shares, from 0 to 1.
        - gives: [0.333333, 0.333333, 0.333333, 0.333333, 0.333333]
          hint: >-
            You have a share for each table. We want one for each clinic, so average along the other
            axis.
        - gives: [0.8, 0.8, 0.4]
          hint: You counted this place or a better one. Count only this place.
        - gives: [0.6, 0.2, 0.2]
          hint: That is the chance of first place. Use the argument `place`.
    - given:
        ranks: [[4, 1, 2, 3], [3, 1, 2, 4], [4, 2, 1, 3]]
        place: 4
      right: [[0.666667, 0, 0, 0.333333]]

headline_share:
  returns: one number
  hint: >-
    Find the most and the fewest deaths in each row, compare them, and take the share of the rows
    that qualify.
  cases:
    - given:
        deaths: [[5, 10, 7], [8, 9, 11], [4, 12, 6], [9, 7, 13], [3, 8, 9]]
      right: [0.6]
      slips:
        - gives: 0.4
          hint: Exactly twice counts too.
        - gives: 0.666667
          hint: >-
            You compared each hospital with itself across the years. A year is a row, so use the
            other axis.
        - gives: 3
          hint: That is the number of years. Divide by how many there are.
        - gives: 60
          hint: That is a percentage. Give a share, from 0 to 1.
    - given:
        deaths: [[0, 3], [6, 7], [9, 5], [8, 8]]
      right: [0.25]

rank_interval:
  returns: 'two numbers: the low end, then the high end'
  hint: Leave out the same share of the places at each end, so that `level` of them remain.
  cases:
    - given:
        places: [5, 4, 3, 2, 2, 6, 4, 4, 6, 5, 6, 7, 6, 5, 2, 4, 4, 4, 2, 2, 3, 1, 3, 4, 4, 5, 4, 6,
          3, 4]
        level: 0.8
      right: [[2, 6]]
      slips:
        - gives: [2.8, 5.2]
          hint: >-
            You left out twice too much. The share that lies outside is split between the two ends.
        - gives: [1.029, 1.261]
          hint: '`np.percentile` counts from 0 to 100. `np.quantile` takes shares.'
        - gives: [1.725, 6.275]
          hint: >-
            That is nearly the whole range. Work out the two ends from `level`, which is not always
            0.95.
        - gives: [6, 2]
          hint: Put the smaller end first.
    - given:
        places: [2, 4, 6, 5, 3, 4, 5, 5, 5, 3, 3, 3, 3, 4, 1, 4, 5, 5, 3, 7]
        level: 0.5
      right: [[3, 5]]

own_weight:
  returns: one weight for each clinic
  hint: >-
    Divide the real variance by the total variance. The weight should be near 1 where the error is
    small.
  cases:
    - given:
        tau: 0.04
        error: [0.02, 0.04, 0.12]
      right: [[0.8, 0.5, 0.1]]
      slips:
        - gives: [0.666667, 0.5, 0.25]
          hint: You used standard deviations, and only variances add. Square both.
        - gives: [0.074074, 0.038462, 0.013158]
          hint: '`error` is a standard deviation, like `tau`. Square it too.'
        - gives: [0.2, 0.5, 0.9]
          hint: That is the share that is chance. A noisy clinic should get a small weight.
        - gives: [1.0004, 1.0016, 1.0144]
          hint: A weight cannot be over 1. Put brackets round the total.
        - gives: [4, 1, 0.111111]
          hint: You divided by the variance of chance alone. Divide by the total.
    - given:
        tau: 0.1
        error: [0.3, 0.05]
      right: [[0.1, 0.8]]

shrink:
  returns: one rate for each clinic
  hint: A weight of 1 should give the clinic's own rate, and a weight of 0 the average.
  cases:
    - given:
        rate: [0.5, 0.33, 0.1]
        weight: [0.1, 0.9, 0.4]
        average: 0.27
      right: [[0.293, 0.324, 0.202]]
      slips:
        - gives: [0.477, 0.276, 0.168]
          hint: The weights are the wrong way round. `weight` belongs to the clinic's own rate.
        - gives: [0.05, 0.297, 0.04]
          hint: That shrinks towards 0. Give the rest of the weight to the average.
        - gives: [0.32, 0.567, 0.31]
          hint: The weights on the rate and on the average must add up to 1.
        - gives: [0.329, 0.328, 0.226]
          hint: Use the `average` that is given, and not the mean of these rates.
    - given:
        rate: [0.02, 0.09]
        weight: [0.75, 0.2]
        average: 0.05
      right: [[0.0275, 0.058]]

pair_chances:
  returns: a square array, with a row and a column for each clinic
  hint: >-
    For row i and column k, divide k's lead over i by the standard deviation of that lead, and give
    the result to `stats.norm.cdf`.
  cases:
    - given:
        mean: [0.6, 0.25, 0.4]
        variance: [0.04, 0.09, 0.16]
      right: [[[0, 0.165843, 0.32736], [0.834157, 0, 0.617911], [0.67264, 0.382089, 0]]]
      slips:
        - gives: [[0.5, 0.165843, 0.32736], [0.834157, 0.5, 0.617911], [0.67264, 0.382089, 0.5]]
          hint: >-
            Nearly: a clinic cannot beat itself. Put 0 on the diagonal, perhaps with
            `np.fill_diagonal`.
        - gives: [[0, 0.834157, 0.67264], [0.165843, 0, 0.382089], [0.32736, 0.617911, 0]]
          hint: You have the chance that the row's clinic is better. Subtract the other way round.
        - gives: [[0, 0.003548, 0.158655], [0.996452, 0, 0.725747], [0.841345, 0.274253, 0]]
          hint: The sum of the variances needs its square root.
        - gives: [[0, 0.241964, 0.369441], [0.758036, 0, 0.584838], [0.630559, 0.415162, 0]]
          hint: Standard deviations do not add. Add the variances first, and then take the root.
        - gives: [[0, 0.00019, 0.112626], [0.99981, 0, 0.793065], [0.887374, 0.206935, 0]]
          hint: A variance is squared already. Do not square it again.
    - given:
        mean: [0.1, 0.5]
        variance: [0.04, 0.09]
      right: [[[0, 0.866371], [0.133629, 0]]]

expected_ranks:
  returns: one number for each clinic
  hint: >-
    Row i holds the chance that each other clinic beats i. How many do you expect to beat it, and
    what rank does that make?
  cases:
    - given:
        chances: [[0, 0.2, 0.4], [0.8, 0, 0.7], [0.6, 0.3, 0]]
      right: [[1.6, 2.5, 1.9]]
      slips:
        - gives: [0.6, 1.5, 0.9]
          hint: A clinic that nobody beats has rank 1, not 0.
        - gives: [2.4, 1.5, 2.1]
          hint: >-
            Adding down a column counts those that a clinic beats. Those that beat it are in its
            row.
        - gives: [1.2, 1.5, 1.3]
          hint: 'Add the chances, and do not average them: each is a part of one clinic.'
        - gives: [1, 3, 2]
          hint: You counted in whole places. Count each rival by its chance.
    - given:
        chances: [[0, 0.9], [0.1, 0]]
      right: [[1.9, 1.1]]

rankability:
  returns: one number
  hint: Find the median error, and then the weight that a clinic with that error would get.
  cases:
    - given:
        tau: 0.04
        error: [0.01, 0.12, 0.03]
      right: [0.64]
      slips:
        - gives: 0.237624
          hint: Take the median, not the mean, which a few tiny clinics would rule.
        - gives: 0.36
          hint: You used the mean error. The paper uses the median.
        - gives: 0.571429
          hint: Rankability is a ratio of variances, and you used standard deviations.
        - gives: 0.050633
          hint: The median error is a standard deviation. Square it.
    - given:
        tau: 0.2
        error: [0.1, 0.5, 0.3, 0.25, 0.9]
      right: [0.307692]

wrong_rows:
  returns: True or False for each row
  hint: >-
    Work out each percentage from its counts. Rounding to one decimal place moves a number by how
    much, at most?
  cases:
    - given:
        events: [10, 20, 30, 40, 25, 50]
        trials: [30, 70, 90, 110, 75, 200]
        printed: [33.3, 28.6, 23.3, 46.4, 33.4, 25.0]
      right: [[0, 0, 1, 1, 1, 0]]
      slips:
        - gives: [1, 1, 1, 1, 1, 0]
          hint: A test for equality fails every row that was rounded. Allow for the rounding.
        - gives: [1, 1, 1, 1, 1, 1]
          hint: Every row fails. Are the numbers that you compare both percentages?
        - gives: [0, 0, 1, 0, 0, 0]
          hint: A printed rate can be too high or too low. Use the size of the gap.
        - gives: [0, 0, 1, 1, 0, 0]
          hint: >-
            You let a small slip through. Rounding moves a number by at most half of its last
            decimal place.
        - gives: [1, 1, 0, 0, 0, 1]
          hint: You marked the rows that pass. True should mean wrong.
    - given:
        events: [7, 9]
        trials: [60, 80]
        printed: [11.7, 12.2]
      right: [[0, 1]]

implied_trials:
  returns: one whole number for each row
  hint: The printed rate is 100 times the events over the trials. Solve that for the trials.
  cases:
    - given:
        events: [20, 45, 130]
        printed: [28.6, 12.4, 31.3]
      right: [[70, 363, 415]]
      slips:
        - gives: [69.93007, 362.903226, 415.335463]
          hint: 'Nearly: trials come in whole numbers. Round them.'
        - gives: [69, 362, 415]
          hint: Turning a number into an integer cuts off its decimals. Round it to the nearest.
        - gives: [1, 4, 4]
          hint: 'Those are 100 times too small: `printed` is a percentage.'
    - given:
        events: [9, 300]
        printed: [4.4, 61.0]
      right: [[205, 492]]

wrong_pairs:
  returns: a square array of True and False, of the same shape as `chances`
  hint: Add each cell to its partner across the diagonal, and see how far the sum is from 100.
  cases:
    - given:
        chances: [[.nan, 60, 85, 90], [41, .nan, 70, 8], [25, 30, .nan, 55], [10, 20, 45, .nan]]
      right: [[[0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 1, 0, 0]]]
      slips:
        - gives: [[1, 1, 1, 0], [1, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1]]
          hint: >-
            Blank cells, and sums of 99 or 101, are not equal to 100 either. Ask whether the gap is
            more than 1.
        - gives: [[0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 0], [0, 1, 0, 0]]
          hint: A pair that misses by just 1 may only have been rounded. Let it pass.
        - gives: [[0, 0, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
          hint: A sum can be over 100 or under it. Use the size of the gap.
        - gives: [[1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1]]
          hint: >-
            The diagonal is marked. Any comparison with `nan` is False, so ask whether the gap is
            large, and not whether it is small.
    - given:
        chances: [[.nan, 52, 70], [46, .nan, 60], [30, 39, .nan]]
      right: [[[0, 1, 0], [1, 0, 0], [0, 0, 0]]]

mend:
  returns: a square array, of the same shape as `chances`
  hint: >-
    The partner of row i, column k is row k, column i. Change only the cells at fault, so that each
    pair adds up to 100.
  cases:
    - given:
        chances: [[.nan, 75, 80], [35, .nan, 60], [21, 40, .nan]]
        at_fault: [[false, true, false], [false, false, false], [false, false, false]]
      right: [[[.nan, 65, 80], [35, .nan, 60], [21, 40, .nan]]]
      slips:
        - gives: [[.nan, 25, 80], [35, .nan, 60], [21, 40, .nan]]
          hint: You mended the cell from its own wrong value. Use its partner, across the diagonal.
        - gives: [[.nan, 35, 80], [35, .nan, 60], [21, 40, .nan]]
          hint: That copies the partner. The two should add up to 100.
        - gives: [[.nan, -34, 80], [35, .nan, 60], [21, 40, .nan]]
          hint: These are percentages, so a pair adds up to 100, not 1.
        - gives: [[.nan, 75, 79], [25, .nan, 60], [20, 40, .nan]]
          hint: You changed the sound cells and kept the faulty ones.
    - given:
        chances: [[.nan, 70], [3, .nan]]
        at_fault: [[false, false], [true, false]]
      right: [[[.nan, 70], [30, .nan]]]

ranks_from_pairs:
  returns: one number for each clinic
  hint: Find where a clinic's chances of being worse lie, turn them into shares, and count from 1.
  cases:
    - given:
        chances: [[.nan, 70, 90], [30, .nan, 65], [10, 35, .nan]]
      right: [[1.4, 2.05, 2.55]]
      slips:
        - gives: [.nan, .nan, .nan]
          hint: A sum with a blank in it is blank. See `np.nansum`.
        - gives: [2.6, 1.95, 1.45]
          hint: >-
            In this table, a clinic's chances of being worse are in its column, and not in its row.
        - gives: [41, 106, 156]
          hint: The chances are percentages. Turn them into shares.
        - gives: [0.4, 1.05, 1.55]
          hint: A clinic that is worse than nobody has rank 1, not 0.
    - given:
        chances: [[.nan, 20], [80, .nan]]
      right: [[1.8, 1.2]]

as_printed:
  returns: one number for each clinic
  hint: Add the two columns, row by row. How is that total related to the number of clinics?
  cases:
    - given:
        ranks: [1.3, 2.9, 2.4, 3.4]
      right: [[1.6, 2.1, 2.6, 3.7]]
      slips:
        - gives: [3.7, 2.1, 2.6, 1.6]
          hint: Those are the right numbers. The paper printed them in rising order.
        - gives: [1.6, 2.6, 2.1, 3.7]
          hint: >-
            Nearly. Reversing is not enough, since the ranks are only nearly in order. Sort them.
        - gives: [10.6, 11.1, 11.6, 12.7]
          hint: The number 14 is right only for 13 clinics. Work it out from `len(ranks)`.
        - gives: [10.6, 11.6, 11.1, 12.7]
          hint: >-
            You have found the rule for 13 clinics. Make it work for any number, and sort the
            result, since the ranks are only nearly sorted.
        - gives: [0.6, 1.1, 1.6, 2.7]
          hint: Each is one too small. Counted from the other end, what does rank 1 become?
    - given:
        ranks: [1.1, 2.2, 2.7]
      right: [[1.3, 1.8, 2.9]]

z_scores:
  returns: an array of the same shape as `values`
  hint: In each column, take away that column's mean, and divide by its standard deviation.
  cases:
    - given:
        values: [[700.0, 12.0], [900.0, 20.0], [950.0, 13.0]]
      right: [[[-1.133893, -0.688247], [0.377964, 1.147079], [0.755929, -0.458831]], [[-1.38873,
        -0.842927], [0.46291, 1.404879], [0.92582, -0.561951]]]
      slips:
        - gives: [[1, -1], [1, -1], [1, -1]]
          hint: You worked across each row, which mixes the measures. Work down each column.
        - gives: [[0.630248, -0.990727], [1.101462, -0.971878], [1.219265, -0.98837]]
          hint: >-
            You used one mean and one deviation for the whole table. Each measure needs its own:
            give an `axis`.
        - gives: [[-0.012857, -0.236842], [0.004286, 0.394737], [0.008571, -0.157895]]
          hint: Divide by the standard deviation, not the variance.
        - gives: [[-150, -3], [50, 5], [100, -2]]
          hint: Each measure is still in its own units. Divide by its standard deviation.
        - gives: [[6.480741, 3.371709], [8.332381, 5.619515], [8.795291, 3.652685]]
          hint: Subtract each measure's mean first.
    - given:
        values: [[1.0, 8.0, 30.0], [2.0, 3.0, 10.0], [6.0, 4.0, 15.0], [3.0, 9.0, 25.0]]
      right: [[[-0.92582, 0.679366, 1.095445], [-0.46291, -1.019049, -1.095445], [1.38873,
        -0.679366, -0.547723], [0, 1.019049, 0.547723]], [[-1.069045, 0.784465, 1.264911],
        [-0.534522, -1.176697, -1.264911], [1.603567, -0.784465, -0.632456], [0, 1.176697,
        0.632456]]]

index_score:
  returns: one score for each district
  hint: >-
    Multiply each z-score by its measure's weight, add along each row, and divide by the total
    weight.
  cases:
    - given:
        z: [[1.0, -0.5, 0.2], [-1.0, 0.5, 1.4]]
        weights: [5, 1, 2]
      right: [[0.6125, -0.2125]]
      slips:
        - gives: [4.9, -1.7]
          hint: That is a weighted sum. For a mean, divide by the total weight.
        - gives: [0.049, -0.017]
          hint: The weights do not always add up to 100. Divide by their own total.
        - gives: [1.633333, -0.566667]
          hint: You divided by the number of measures. Divide by the total weight.
        - gives: [0.233333, 0.3]
          hint: Every measure counts the same in yours. Use the weights.
    - given:
        z: [[0.3, 1.0], [-1.2, 0.0], [0.9, -1.0]]
        weights: [70, 30]
      right: [[0.51, -0.84, 0.33]]

quartile:
  returns: an array of the same shape as `ranks`
  hint: >-
    Each quartile holds `count / 4` ranks. Try your rule on the first and the last rank of a
    quartile.
  cases:
    - given:
        ranks: [1, 2, 3, 4, 5, 6, 7, 8]
        count: 8
      right: [[1, 1, 2, 2, 3, 3, 4, 4]]
      slips:
        - gives: [1, 2, 2, 3, 3, 4, 4, 5]
          hint: The last rank of each quartile has slipped into the next. Ranks start at 1, not 0.
        - gives: [0, 0, 1, 1, 2, 2, 3, 3]
          hint: Your quartiles count from 0. They should run from 1 to 4.
        - gives: [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4]
          hint: Round up, to a whole quartile.
        - gives: [0, 1, 2, 2, 2, 3, 4, 4]
          hint: You rounded to the nearest. Any rank past a quartile's end belongs to the next.
        - gives: [1, 1, 1, 1, 1, 1, 1, 1]
          hint: A quartile is not always 10 ranks. Work it out from `count`.
    - given:
        ranks: [[1, 3, 4], [12, 9, 10]]
        count: 12
      right: [[[1, 1, 2], [4, 3, 4]]]
      slips:
        - gives: [[2, 6, 8], [24, 18, 20]]
          hint: Use `count` for the number of districts. `ranks` may have a row for each draw.

certainty:
  returns: one share for each district
  hint: >-
    Mark the cells that equal their district's published quartile, and take the mean of each column.
  cases:
    - given:
        quartiles: [[1, 4, 3, 4], [2, 4, 4, 3], [2, 3, 4, 4], [2, 4, 4, 2], [1, 4, 3, 4]]
        assigned: [1, 4, 3, 4]
      right: [[0.4, 0.8, 0.4, 0.6]]
      slips:
        - gives: [1, 0.25, 0.25, 0.25, 1]
          hint: >-
            You have a share for each draw. We want one for each district, so average along the
            other axis.
        - gives: [2, 4, 2, 3]
          hint: Those are counts. Divide by the number of draws.
        - gives: [40, 80, 40, 60]
          hint: Those are percentages. Give shares, from 0 to 1.
        - gives: [0.6, 0.8, 0.6, 0.6]
          hint: You used each district's commonest quartile. Use the one that was published.
        - gives: [0, 0.8, 0.6, 0.6]
          hint: >-
            That is the chance of being in quartile 4. Compare each district with its own quartile.
    - given:
        quartiles: [[1, 2], [1, 3], [2, 3]]
        assigned: [1, 2]
      right: [[0.666667, 0.333333]]

wrong_grants:
  returns: one number
  hint: >-
    Keep the columns of the funded districts. In each row, count those outside quartile 4, and then
    average the counts.
  cases:
    - given:
        quartiles: [[1, 4, 3, 4], [2, 4, 4, 3], [2, 3, 4, 4], [2, 4, 4, 2], [1, 4, 3, 4]]
        assigned: [1, 4, 3, 4]
      right: [0.6]
      slips:
        - gives: 0.3
          hint: That is a share of the grants. We want how many of them.
        - gives: 3
          hint: That is the total over all the draws. Take the average for one draw.
        - gives: 1.8
          hint: 'Count only the funded districts: those that were assigned to quartile 4.'
        - gives: 1.4
          hint: You counted the grants that are rightly placed.
    - given:
        quartiles: [[4, 3, 1], [3, 4, 1], [2, 4, 3]]
        assigned: [4, 3, 1]
      right: [0.666667]

funnel_limits:
  returns: 'two arrays: all the lower limits, then all the upper'
  hint: >-
    Find z from `level`, with half of the rest in each tail. Then go z standard errors down from 1,
    and up from 1.
  cases:
    - given:
        expected: [16.0, 100.0, 400.0]
        level: 0.9
      right: [[[0.588787, 0.835515, 0.917757], [1.411213, 1.164485, 1.082243]]]
      slips:
        - gives: [[0.679612, 0.871845, 0.935922], [1.320388, 1.128155, 1.064078]]
          hint: The limits are too narrow. The share outside them is split between two tails.
        - gives: [[0.510009, 0.804004, 0.902002], [1.489991, 1.195996, 1.097998]]
          hint: That z is right only for 95% limits. Work it out from `level`.
        - gives: [[0.897197, 0.983551, 0.995888], [1.102803, 1.016449, 1.004112]]
          hint: The standard error has a square root in it.
        - gives: [[9.420585, 83.551464, 367.102927], [22.579415, 116.448536, 432.897073]]
          hint: >-
            Those are limits for the count of deaths. We want them for its ratio to the expected
            count.
        - gives: [[1.411213, 1.164485, 1.082243], [0.588787, 0.835515, 0.917757]]
          hint: Give the lower limits first. Is your z negative?
    - given:
        expected: [25.0, 60.0, 90.0, 250.0]
        level: 0.998
      right: [[[0.381954, 0.601053, 0.674261, 0.804557], [1.618046, 1.398947, 1.325739, 1.195443]]]

group_risks:
  returns: one risk for each group of patients
  hint: For each column, divide all its deaths by all its patients.
  cases:
    - given:
        deaths: [[1, 6], [30, 20], [4, 40]]
        patients: [[20, 30], [1000, 200], [300, 250]]
      right: [[0.026515, 0.1375]]
      slips:
        - gives: [0.031111, 0.153333]
          hint: >-
            That is the mean of the hospitals' rates, in which a tiny hospital counts as much as a
            huge one. Add up first, and then divide.
        - gives: [0.14, 0.041667, 0.08]
          hint: >-
            You have a rate for each hospital. We want one for each group, so add along the other
            axis.
        - gives: [2.651515, 13.75]
          hint: Those are percentages. Give shares, from 0 to 1.
    - given:
        deaths: [[1, 2, 9], [3, 8, 5]]
        patients: [[90, 40, 30], [200, 100, 20]]
      right: [[0.013793, 0.071429, 0.28]]

expected_deaths:
  returns: one number for each hospital
  hint: Multiply each group's patients by that group's risk, and add along each row.
  cases:
    - given:
        patients: [[100, 50], [400, 20], [30, 300]]
        risks: [0.02, 0.1]
      right: [[7, 10, 30.6]]
      slips:
        - gives: [[2, 5], [8, 2], [0.6, 30]]
          hint: Nearly. Add up each hospital's groups.
        - gives: [10.6, 37]
          hint: >-
            You have a total for each group. We want one for each hospital, so add along the other
            axis.
        - gives: [9, 25.2, 19.8]
          hint: That gives every hospital the same mix of patients. Give each group its own risk.
        - gives: [0.046667, 0.02381, 0.092727]
          hint: That is a rate. We want a number of deaths.
    - given:
        patients: [[100, 50, 10], [20, 40, 80]]
        risks: [0.01, 0.05, 0.3]
      right: [[6.5, 26.2]]

adjusted_rate:
  returns: one rate for each hospital
  hint: >-
    A hospital with just the deaths expected should get the overall rate, and one with twice as many
    should get twice that.
  cases:
    - given:
        observed: [12, 30, 45]
        expected: [10.0, 40.0, 45.0]
        overall: 0.05
      right: [[0.06, 0.0375, 0.05]]
      slips:
        - gives: [0.041667, 0.066667, 0.05]
          hint: The ratio is upside down. More deaths than expected should raise the rate.
        - gives: [1.2, 0.75, 1]
          hint: That is the ratio. Turn it into a rate, with `overall`.
        - gives: [6, 3.75, 5]
          hint: Leave it on the same scale as `overall`, and not as a percentage.
    - given:
        observed: [3, 80]
        expected: [6.0, 50.0]
        overall: 0.12
      right: [[0.06, 0.192]]

false_alarm:
  returns: one number
  hint: First find the chance that every one of them stays inside the limits.
  cases:
    - given:
        count: 3
        level: 0.8
      right: [0.488]
      slips:
        - gives: 0.6
          hint: >-
            That is the expected number of false alarms, which can be over 1. First find the chance
            that there is none.
        - gives: 0.512
          hint: That is the chance that none falls outside.
        - gives: 0.008
          hint: That is the chance that all fall outside.
        - gives: 0.992
          hint: >-
            That is the chance that some hospital stays inside. `level` is the chance of being
            inside.
    - given:
        count: 50
        level: 0.99
      right: [0.394994]
