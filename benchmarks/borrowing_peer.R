# A lasting effect and one that fades, by glmmTMB. Called by borrowing.py.
# Prints the CPU seconds of the fit, then each county's linear predictor in the last year.
suppressMessages(library(glmmTMB))
counties <- read.csv(commandArgs(TRUE)[1], colClasses = c(fips = "character", year = "factor"))
model <- cbind(y0, cases - y0) ~ year + (1 | fips) + ar1(year + 0 | fips)
time <- system.time(fit <- glmmTMB(model, counties, binomial))
cat(time[["user.self"]] + time[["sys.self"]], predict(fit)[counties$year == max(levels(counties$year))])
