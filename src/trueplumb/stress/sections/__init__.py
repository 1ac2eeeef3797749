"""Every sentence, table and plot of a stress report."""
