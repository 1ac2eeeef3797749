"""Every sentence, table and plot of a fit and of a ruling."""
