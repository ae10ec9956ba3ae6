// x
package main
func main(){}
