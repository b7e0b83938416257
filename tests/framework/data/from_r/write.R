# Writes the invented rows in this folder: Rscript write.R
people <- data.frame(
  id = c("007", NA, "\u00e9"),
  drink = ordered(c("Often", NA, "Never"), c("Never", "Often", "Always")),
  released = as.Date(c("2020-01-01", NA, "1969-12-31")),
  seen = as.POSIXct(c("2020-01-01 00:30", NA, "1969-12-31 23:00"), tz = "Asia/Tokyo"),
  priors = c(3L, NA, 0L),
  flag = c(TRUE, NA, FALSE),
  stay = as.difftime(c(2, NA, 1), units = "weeks")
)
people$local <- structure(c(1577880000, NA, -43200), class = c("POSIXct", "POSIXt"), tzone = "")
people$stored <- structure(c(18262L, NA, -1L), class = c("IDate", "Date"))
class(people) <- "list"
people$sex <- structure(
  c(2, 9, 1), labels = c(Male = 1, Female = 2, Refused = 9), na_values = 9, label = "Sex at birth",
  class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
)
class(people) <- c("tbl_df", "tbl", "data.frame")
charges <- data.frame(id = "007")
remark <- "not a table"
saveRDS(people, "people.rds")
save(people, charges, remark, file = "agency.rda", compress = "xz")
