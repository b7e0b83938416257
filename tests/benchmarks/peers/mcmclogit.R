# Prints the effective draws a second of MCMClogit's worst coefficient, for the CSV file that it is given.
suppressMessages(library(MCMCpack))
cohort <- read.csv(commandArgs(trailingOnly = TRUE)[1])
used <- system.time(draws <- MCMClogit(event ~ NP + NPS + age_decades + Av_u16, data = cohort, mcmc = 20000))
cat(min(effectiveSize(draws)) / (used[["user.self"]] + used[["sys.self"]]), "\n")
