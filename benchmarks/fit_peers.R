# The low-birth-weight model with covariates, by three R fitters. Called by fit_speed.py.
# Prints a line for each: name, seconds, state variance, county variance, linear predictors.
suppressMessages({library(lme4); library(glmmTMB)})
counties <- read.csv(commandArgs(TRUE)[1], colClasses = c(fips = "character"))
counties <- counties[!is.na(counties$lbw_events) & !is.na(counties$lbw_trials), ]
terms <- c(sprintf("factor(%s)", commandArgs(TRUE)[-1]), "(1 | state)", "(1 | fips)")
model <- reformulate(terms, quote(cbind(lbw_events, lbw_trials - lbw_events)))
control <- glmerControl(optimizer = "bobyqa")

report <- function(name, repeats, fitter) {
  seconds <- Inf
  for (attempt in seq_len(repeats)) {
    seconds <- min(seconds, system.time(fit <- fitter())[["elapsed"]])
  }
  variances <- if (inherits(fit, "glmmTMB")) VarCorr(fit)$cond else VarCorr(fit)
  cat(name, seconds, variances$state[1], variances$fips[1], predict(fit), sep = ",")
  cat("\n")
}

report("glmer", 1, function() glmer(model, counties, binomial, control = control))
report("glmmTMB", 3, function() glmmTMB(model, counties, binomial))
report("glmer nAGQ=0", 5, function() glmer(model, counties, binomial, control = control, nAGQ = 0))
