"""Every sentence, table and plot of the monitor."""
