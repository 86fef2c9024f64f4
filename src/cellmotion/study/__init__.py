"""Questions about whole data sets: comparing, classifying and tuning."""
