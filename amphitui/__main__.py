from amphitui.cli import main

main(prog_name="amphitui")
