template: expected-rank
data: dutch_ivf_2004.csv
unit: clinic
events: pregnancies
trials: cycles # with clinic G's misprinted 539 corrected to 639
better: higher
noun: clinic
label: pregnancy rate
title: "Dutch IVF clinics, 2004: the Expected Rank paper reproduced"
method: published
include: [what-allowing-for-chance-does, comparing-any-two, is-there-enough-to-rank-on]
source: >-
  Table 1 of Lingsma, Eijkemans and Steyerberg, BMC Medical Research Methodology 2009;9:53,
  with clinic G's cycles corrected from 539 to 639
