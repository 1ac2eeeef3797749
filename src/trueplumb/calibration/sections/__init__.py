"""Every sentence, table and plot of a calibration report."""
